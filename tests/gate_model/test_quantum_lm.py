# ruff: noqa: E402
import itertools
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

qml = pytest.importorskip("pennylane")
torch = pytest.importorskip("torch")
for module in ("emoji", "regex", "sklearn"):
    pytest.importorskip(module)

from examples.quantum_lm import decode, train
from examples.quantum_lm.corpus import Sentence, Vocabulary, read_sentences, read_split, tokenize
from examples.quantum_lm.language_model import LanguageModel
from examples.quantum_lm.quantum_lstm import GATES, QuantumLSTM
from examples.quantum_lm.storage import load_tensors
from isingc.errors import InputError, LimitError

MOODS = {"good": ["great", "tasty", "lovely"], "bad": ["awful", "stale", "grim"], "so-so": ["fair", "okay", "plain"]}


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, one_thread):
    """Reviews in three classes, and both kinds of language model trained on them."""
    folder = tmp_path_factory.mktemp("quantum_lm")
    starts = itertools.product(["the", "my", "our", "her"], ["soup", "tea", "cake", "rice", "pie"])
    lines = [f"{a} {b} was {word}\t{mood}\n" for a, b in starts for mood, words in MOODS.items() for word in words]
    (folder / "reviews.txt").write_text("".join(lines))
    train.main([str(folder / "reviews.txt"), "--out", str(folder), "--epochs", "25"])
    return folder


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't miss #Deals at https://example.com/a?b=1 👍", "don't miss deals at thumbs_up"),
        ("Очень вкусно!", "очень вкусно"),
        ("बहुत अच्छा।", "बहुत अच्छा"),
        ("很好吃wifi", "很 好 吃 wifi"),
        ("cafe\u0301", "café"),
    ],
)
def test_cleaning(text, words):
    assert tokenize(text) == tuple(words.split())


@pytest.mark.parametrize(
    "text",
    [
        "Good, really\t1\nBad\t0\nFine\t1\nPoor\t0",
        '\ufefftext,label\r\n"Good, really",1\r\nBad,0\r\n\r\nFine\t,1\r\nPoor,0\r\n',
        'Good, really;"1"\nBad; 0\nFine;1;\nPoor;0\n;;\n',
        "Reviews, by class\n\ntext\tlabel\nGood, really\t1\nBad\t0\nFine\t1\nPoor\t0",
    ],
)
def test_labelled_files_as_people_save_them(text, tmp_path):
    (tmp_path / "a.txt").write_bytes(text.encode())
    expected = [(("good", "really"), "1"), (("bad",), "0"), (("fine",), "1"), (("poor",), "0")]
    assert read_sentences(tmp_path / "a.txt", need_labels=True) == expected


def test_a_missing_label_is_placed(tmp_path):
    (tmp_path / "a.txt").write_text("good\t1\nfine\t1\nbad\n")
    with pytest.raises(InputError, match=r"a\.txt:3: this line has no label"):
        read_sentences(tmp_path / "a.txt", need_labels=True)


def test_prose_keeps_its_last_words_and_is_cut_into_sentences(tmp_path):
    (tmp_path / "a.txt").write_text("Well, yes\nOh, no\n" + "It rains. " * 100)
    expected = [Sentence(("well", "yes")), Sentence(("oh", "no")), *[Sentence(("it", "rains"))] * 100]
    assert read_sentences(tmp_path / "a.txt") == expected


def test_copies_of_a_sentence_stay_in_one_part(folder):
    parts = [{sentence.words for sentence in part} for part in read_split([folder / "reviews.txt"] * 2)]
    assert sum(map(len, parts)) == len(set().union(*parts)) == 180


def test_batched_circuits_match_a_pennylane_device():
    torch.manual_seed(0)
    lstm, angles = QuantumLSTM(8, 4), torch.randn(GATES, 2, 4)

    @qml.qnode(qml.device("default.qubit"))
    def circuit(gate, sentence):
        qml.AngleEmbedding(angles[gate, sentence], range(4), rotation="Y")
        lstm.ansatz(lstm.rotations[..., gate])
        return [qml.expval(qml.Z(wire)) for wire in range(4)]

    slow = torch.stack([torch.stack(circuit(*pair)) for pair in itertools.product(range(GATES), range(2))]).float()
    fast = lstm.expectations(angles, lstm.unitaries()).flatten(0, 1)
    torch.testing.assert_close(fast, slow)
    torch.testing.assert_close(*(torch.autograd.grad(z.square().sum(), lstm.rotations) for z in (fast, slow)))


@pytest.mark.parametrize("name", ["quantum-4", "classical-5"])
def test_language_models_learn_word_order(name, folder):
    split = read_split([folder / "reviews.txt"])
    trained = LanguageModel.load(folder / f"{name}.model.safetensors")
    unigram = LanguageModel(Vocabulary.of(split.train), quantum=False, size=1)
    unigram.start_from_frequencies(unigram.examples(split.train))
    assert trained.name == name
    assert trained.perplexity(split.test) < unigram.perplexity(split.test) / 2


def test_the_classifier_learns_three_classes_from_embeddings_alone_without_pennylane(folder):
    embeddings = folder / "quantum-4.embeddings.safetensors"
    assert list(load_tensors(embeddings)[0]) == ["embeddings"]
    script = "import sys; sys.modules['pennylane'] = None; from examples.quantum_lm.sentiment import *; run(main)"
    command = [sys.executable, "-c", script, folder / "reviews.txt", "--embeddings", embeddings, "--epochs", "8"]
    out = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True).stdout
    assert out.startswith("3 classes")
    for name in ("quantum-4", "random"):
        assert min(map(float, re.search(rf"{name} +(\S+) +(\S+)", out).groups())) > 0.9


def test_scores_are_the_models_log_probabilities(folder):
    model = LanguageModel.load(folder / "quantum-4.model.safetensors")
    words = ("my", "tea", "was", "grim")
    score = decode.log_probability(model, (), [*words, "<s>"])
    assert math.exp(-score(range(5)) / 5) == pytest.approx(model.perplexity([Sentence(words)]), rel=1e-5)


def test_annealing_finds_what_greedy_misses():
    def score(words):
        return {(0,): 1, (0, 1): 1.5, (2, 1): 3, (1, 1): 9}.get(tuple(words), 0)

    assert decode.greedy(score, 3, 2) == [0, 1]
    assert list(decode.decoder(score, 3, 2).compile().solve(seed=0).best["words"]) == [2, 1]


def test_decoding_puts_words_in_order(folder, capsys):
    decode.main([str(folder / "quantum-4.model.safetensors"), "--prompt", "My", "--words", "grim", "was", "tea"])
    out = capsys.readouterr().out
    assert re.search(r"isingc +my tea was grim", out)
    assert "27 rows" in out


@pytest.mark.parametrize(
    ("file", "options", "error", "message"),
    [
        ("quantum-4.model.safetensors", "--words tea was zebra", InputError, "does not know these words: zebra"),
        ("quantum-4.model.safetensors", "--words tea tea was", InputError, "cannot be chosen from 2"),
        ("quantum-4.model.safetensors", "--words a b c d e f --length 6", LimitError, r"6\^6"),
        ("quantum-4.embeddings.safetensors", "--words my tea was", InputError, "not a whole language model"),
        ("reviews.txt", "--words my tea was", InputError, "cannot read"),
    ],
)
def test_decoding_refuses_bad_input(file, options, error, message, folder):
    with pytest.raises(error, match=message):
        decode.main([str(folder / file), *options.split()])
