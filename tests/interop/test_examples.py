"""The two worked examples, on less training."""

import itertools

import numpy as np
import pytest

import isingc as ic

torch = pytest.importorskip("torch")


def test_char_rnn_decodes_the_likeliest_text_with_a_word(tmp_path):
    from examples.char_rnn import training
    from examples.char_rnn.__main__ import decode
    from examples.char_rnn.beam import beam_search

    torch.set_num_threads(1)
    speller = training.train(training.windows(training.words_of(None)[:5000]), hidden=3, steps=40, seed=0)
    training.export(speller, 4, tmp_path / "net.onnx")
    row = decode(speller, tmp_path / "net.onnx", "ob", 4, seed=0, sampler=None)
    assert row["isingc"] == repr(beam_search(speller, "ob", 4, width=3 * 32**2))  # which keeps every beginning
    assert row["log p"] >= row["beam log p"]


def test_char_rnn_reads_any_prose(tmp_path, capsys):
    from examples.char_rnn.__main__ import main
    from examples.char_rnn.training import words_of

    (tmp_path / "text.txt").write_bytes("\ufeffCafé, STRAßE!\r\n".encode() * 50)
    assert words_of(tmp_path / "text.txt") == ["cafe,", "strasse"] * 50
    (tmp_path / "text.txt").write_text("too short")
    assert main([str(tmp_path / "text.txt")]) == 2
    assert "has 2 words" in capsys.readouterr().err


def test_digits_attack_is_smallest_and_fools_the_original(tmp_path):
    from matplotlib.image import imread

    from examples.digits_attack.__main__ import attack, draw, row_of
    from examples.digits_attack.classifier import digits, train

    torch.set_num_threads(1)
    training, (images, labels) = digits()
    classifier = train(training, hidden=10, steps=150, seed=0)
    first = int((classifier(images).argmax(1) == labels).nonzero()[0])
    found = attack(ic.network(classifier), images[first], int(labels[first]), seed=0)
    row = row_of(classifier, found)
    assert found.proof.status == "optimal" and row["PyTorch is fooled"]
    assert row["certificate"].startswith(f"safe up to {row['flips found'] - 1} flip")
    fewer = torch.tensor(list(itertools.combinations_with_replacement(range(64), row["flips found"] - 1)), dtype=int)
    scores = classifier(images[first] * torch.ones(len(fewer), 64).scatter(1, fewer, -1))
    assert (scores.max(1).values == scores[:, labels[first]]).all()
    draw(classifier, [found], tmp_path / "attack.png")
    assert np.isclose(imread(tmp_path / "attack.png")[..., :3], [1, 0, 0]).all(-1).any()
