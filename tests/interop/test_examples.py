"""The two worked examples, on less training."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")


def test_char_rnn_spells_optimally_and_beats_greedy(tmp_path):
    from examples.char_rnn import training
    from examples.char_rnn.__main__ import spell

    torch.set_num_threads(1)
    speller = training.train(training.windows(training.words_of(None)[:5000]), hidden=3, steps=100, seed=0)
    training.export(speller, tmp_path / "net.onnx")
    row = spell(speller, tmp_path / "net.onnx", "xpoics", seed=0)
    assert "x" in row["isingc"] and len(set(row["isingc"])) == 4
    assert row["isingc score"] == pytest.approx(row["best score"])
    assert row["isingc score"] > row["greedy score"]


def test_char_rnn_reads_any_prose(tmp_path, capsys):
    from examples.char_rnn.__main__ import main
    from examples.char_rnn.training import words_of

    (tmp_path / "text.txt").write_bytes("\ufeffCafé, STRAßE!\r\n".encode() * 50)
    assert words_of(tmp_path / "text.txt") == ["cafe", "strasse"] * 50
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
    found = attack(classifier, images[first], int(labels[first]), seed=0)
    row = row_of(classifier, found)
    assert row["flips found"] == row["fewest flips"] and row["PyTorch is fooled"]
    draw(classifier, [found], tmp_path / "attack.png")
    assert np.isclose(imread(tmp_path / "attack.png")[..., :3], [1, 0, 0]).all(-1).any()
