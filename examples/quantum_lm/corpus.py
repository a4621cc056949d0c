"""From text files in any script to sentences of words, split three ways."""

import sys
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import emoji
import regex

from isingc.errors import InputError, Location
from isingc.files import read_text

# `tokenize` never yields angle brackets, so these cannot collide with a word.
BOUNDARY, UNKNOWN = "<s>", "<unk>"
MAX_VOCABULARY = 20_000
MAX_HEADER = 3  # lines of titles above the first labelled sentence
MAX_LENGTH = 128  # words that a model reads at once

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?=[{_UNSPACED}])\X|[\w--[{_UNSPACED}]]+(?:'[\w--[{_UNSPACED}]]+)*", regex.V1)
_URL = regex.compile(rf"(?:https?://|www\.)[^\s{_UNSPACED}]+", regex.IGNORECASE)
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}")
# Only the last field matters, so this needs no CSV quoting rules, which the bare quotes in real sentences break.
_LABELLED = regex.compile(r'(?P<text>.*)[\t,;][ "]*(?P<label>[-+]?\w(?:[\w .-]*\w)?)[\s",;]*')


class Sentence(NamedTuple):
    words: tuple[str, ...]
    label: str | None = None


class Split(NamedTuple):
    train: list[Sentence]
    validation: list[Sentence]  # picks the epoch to keep
    test: list[Sentence]  # is only ever reported


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def tokenize(text: str) -> tuple[str, ...]:
    """Lower-case words, without URLs, hash signs or punctuation, and with each emoji as its name.

    Scripts that put no space between words give one token for each character.
    """
    text = emoji.demojize(_URL.sub(" ", text), delimiters=(" ", " "))
    return tuple(_WORD.findall(_fold(text)))


def _prose(line: str) -> list[tuple[str, ...]]:
    """A line too long to be one sentence is cut wherever one ends."""
    words = tokenize(line)
    return [words] if len(words) <= MAX_LENGTH else list(map(tokenize, _SENTENCE_END.split(_URL.sub(" ", line))))


def read_sentences(path: Path, *, need_labels: bool = False) -> list[Sentence]:
    """One sentence a line. If most lines end with a label, after a tab, comma or semicolon, it is taken off."""
    # Not splitlines(), which also breaks at characters that turn up inside sentences, such as U+0085.
    lines = {n: line for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip(' \t,;"')}
    rows = {n: match for n, line in lines.items() if (match := _LABELLED.fullmatch(line))}
    counts = Counter(_fold(row["label"]) for row in rows.values())
    # A last field that seldom repeats is more text, not a label.
    if not need_labels and (2 * len(rows) <= len(lines) or 2 * len(counts) > len(rows)):
        return [Sentence(words) for line in lines.values() for words in _prose(line) if words]

    sentences = []
    for position, (n, line) in enumerate(lines.items()):
        label = _fold(rows[n]["label"]) if n in rows else None
        if label is not None and counts[label] > 1:
            sentences.append(Sentence(tokenize(rows[n]["text"]), label))
        elif not sentences and position < MAX_HEADER:
            print(f"{path}:{n}: skipped as a heading", file=sys.stderr)
        elif need_labels:
            problem = "this line has no label" if label is None else f"no other line has the label {label!r}"
            raise InputError(problem, Location(str(path), n, text=line), "end each line with a tab and its class")
        else:
            sentences += map(Sentence, _prose(line))
    return [sentence for sentence in sentences if sentence.words]


def read_split(paths: Iterable[Path], *, need_labels: bool = False) -> Split:
    """About 70% to train on, 10% to validate and 20% to test.

    A hash of its words places each sentence. So copies stay together, and a sentence that the classifier is
    tested on was never shown to the language model, whichever files each command was given.
    """
    split = Split([], [], [])
    for path in paths:
        for sentence in read_sentences(path, need_labels=need_labels):
            tenth = zlib.crc32(" ".join(sentence.words).encode()) % 10
            (split.train if tenth < 7 else split.validation if tenth == 7 else split.test).append(sentence)
    if not all(split):
        raise InputError(
            f"{sum(map(len, split))} sentences are too few to train, validate and test on",
            hint="give at least a few dozen different sentences, one a line",
        )
    return split


class Vocabulary:
    """Numbers words. 0 is the boundary between sentences, and 1 any word that is not listed."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.numbers = {word: number for number, word in enumerate(words)}

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> "Vocabulary":
        """The commonest words. Those seen once stay unknown, which teaches a model how often to expect a new one."""
        counts = Counter(word for sentence in sentences for word in sentence.words)
        return cls([BOUNDARY, UNKNOWN, *(word for word, count in counts.most_common(MAX_VOCABULARY) if count > 1)])

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.numbers.get(word, self.numbers[UNKNOWN]) for word in words]
