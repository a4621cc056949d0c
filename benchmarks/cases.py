"""Seeded families of problems. A case has a model, the hand-written baseline, and an optimum found without isingc."""

import itertools
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cp_sat
import numpy as np
from baseline import ByHand

import isingc as ic

Step = Callable[[Any, int], tuple[Hashable, float]]


@dataclass(frozen=True)
class Case:
    name: str
    model: ic.Model
    by_hand: Callable[[], ByHand] | None
    optimum: float | None = None  # the lowest energy; None without an objective
    start: Hashable = None  # for a decoder, with `step(state, token) -> (state, reward)`
    step: Step | None = None
    for_cp_sat: Callable[[Any], int | None] | None = None  # builds the hand-written model, as in cp_sat.py

    def baseline(self) -> Any:
        return self.by_hand().bqm()


def highest_score(start: Hashable, step: Step, tokens: int, steps: int) -> float:
    best = {start: 0.0}
    for _ in range(steps):
        arrivals = [(*step(state, token), score) for state, score in best.items() for token in range(tokens)]
        best = {state: score + reward for state, reward, score in sorted(arrivals, key=lambda each: each[1] + each[2])}
    return max(best.values())


def thesis_decoder(tokens: int, steps: int, seed: int) -> Case:
    """Muroya Lei's decoder (2021), without the constant 1 in its score. The state is the last token, or -1."""
    rng = np.random.default_rng([seed, 1])
    weights, bias = rng.integers(-10_000, 10_001, (tokens, tokens)), rng.integers(-10_000, 10_001, tokens)
    inputs = np.vstack([2 * np.eye(tokens, dtype=int) - 1, rng.choice([-1, 1], tokens)])
    rewards = np.tanh((inputs @ weights.T + bias) / 10_000)

    model, x, score = ic.Model(), ic.const(inputs[-1]), 0
    for token in model.choice("tokens", tokens, steps):
        score += ic.tanh((weights @ x + bias) / 10_000)[token]
        x = 2 * ic.onehot(token, tokens) - 1
    model.maximize(score)

    def by_hand() -> ByHand:
        hand = ByHand()
        picks = [hand.category(tokens) for _ in range(steps)]
        later = [pair for a, b in itertools.pairwise(picks) for pair in zip(a, -rewards[:-1] @ b, strict=True)]
        return hand.minimising([(hand.one, -rewards[-1] @ picks[0]), *later], tokens=picks)

    def step(last: int, token: int) -> tuple[int, float]:
        return token, rewards[last, token]

    optimum, peer = -highest_score(-1, step, tokens, steps), partial(cp_sat.chain_decoder, rewards, steps)
    return Case(f"thesis m{tokens} T{steps}", model, by_hand, optimum, -1, step, peer)


def rnn_decoder(tokens: int, neurons: int, steps: int, seed: int, ternary: bool = False) -> Case:
    """An Elman network with weights in -7..7, and `sign` or a three-level `tanh` for its activation."""
    rng = np.random.default_rng([seed, 2])
    recurrent, embedding, readout = (rng.integers(-7, 8, (rows, neurons)) for rows in (neurons, tokens, tokens))
    start = rng.choice([-1, 1], neurons)
    cuts = (-3, 4) if ternary else (0, 0)  # tanh(s / 6) passes -1/2 and 1/2 at s = -3.3 and 3.3

    model, h, score = ic.Model(), ic.const(start), 0
    for token in model.choice("tokens", tokens, steps):
        score += (readout @ h)[token]
        total = recurrent @ h + ic.const(embedding)[token]
        h = ic.tanh(total / 6, levels=3) if ternary else ic.sign(total)
    model.maximize(score)

    def by_hand() -> ByHand:
        hand, products, picks = ByHand(), [], []
        state = np.outer(start, hand.one)
        for is_last in np.arange(steps) == steps - 1:
            picks.append(pick := hand.category(tokens))
            products += zip(pick, -readout @ state, strict=True)
            totals = [] if is_last else recurrent @ state + embedding.T @ pick
            above = [
                {cut: hand.is_nonnegative(total - cut * hand.one) for cut in dict.fromkeys(cuts)} for total in totals
            ]
            state = np.array([each[cuts[0]] + each[cuts[1]] - hand.one for each in above])
        return hand.minimising(products, tokens=picks)

    def step(state: Any, token: int) -> tuple[Hashable, float]:
        return tuple(np.searchsorted(cuts, recurrent @ state + embedding[token], "right") - 1), readout[token] @ state

    name = f"{'tanh' if ternary else 'sign'} rnn m{tokens} H{neurons} T{steps}"
    peer = partial(cp_sat.rnn_decoder, (recurrent, embedding, readout), start, cuts, steps)
    return Case(name, model, by_hand, -highest_score(tuple(start), step, tokens, steps), tuple(start), step, peer)


def sigmoid_sum(inputs: int, largest: int, levels: int, seed: int) -> Case:
    rng = np.random.default_rng([seed, 3])
    weights = rng.choice([*range(-largest, 0), *range(1, largest + 1)], inputs)
    centre = int(weights.sum()) // 2
    model = ic.Model()
    model.output("y", ic.sigmoid((weights @ model.bit("x", inputs) - centre) / largest, levels=levels))

    def by_hand() -> ByHand:
        hand = ByHand()
        total = weights @ hand.bits(inputs) - centre * hand.one
        for odd in range(1, 2 * levels - 2, 2):
            hand.is_nonnegative(total - math.ceil(largest * math.log(odd / (2 * levels - 2 - odd))) * hand.one)
        return hand

    return Case(f"sigmoid n{inputs} w{largest} L{levels}", model, by_hand)


def argmax(count: int, top: int) -> Case:
    model = ic.Model()
    model.output("y", ic.argmax(model.int("x", 0, top, count)))

    def by_hand() -> ByHand:
        hand = ByHand()
        numbers, losses = [hand.number(top) for _ in range(count)], np.zeros((count, len(hand.one)), np.int64)
        for first, second in itertools.combinations(range(count), 2):
            first_wins = hand.is_nonnegative(numbers[first] - numbers[second])
            losses[[first, second]] += hand.one - first_wins, first_wins
        for lost in losses[1:]:
            hand.is_nonnegative(-lost)
        return hand

    return Case(f"argmax n{count} 0..{top}", model, by_hand)


def attack(pixels: int, neurons: int, classes: int, seed: int, least: int = 2) -> Case:
    """The fewest flips, `least` or more, that lift another class of a random binarized network above the image's."""
    rng, fewest = np.random.default_rng([seed, 4]), 0
    while fewest < least:
        first, second, image = (rng.choice([-1, 1], shape) for shape in ((neurons, pixels), (classes, neurons), pixels))
        margins = second - second[np.argmax(second @ np.where(first @ image >= 0, 1, -1))]
        image = _clarified(image, first, margins) if least > 2 else image
        fewest = _fewest_flips(first * image, margins)

    model = ic.Model()
    flips = model.bit("flips", pixels)
    model.require(ic.any(margins @ ic.sign(first @ (image * (1 - 2 * flips))) > 0), name="fooled")
    model.require(flips.sum() <= pixels // 2, name="budget")
    model.minimize(flips.sum())

    def by_hand() -> ByHand:
        hand = ByHand()
        bits = hand.bits(pixels)
        hidden = np.array([2 * hand.is_nonnegative(row) - hand.one for row in (first * image) @ (hand.one - 2 * bits)])
        hand.require_nonnegative(sum(hand.is_nonnegative(row - hand.one) for row in margins @ hidden) - hand.one)
        hand.require_nonnegative(pixels // 2 * hand.one - bits.sum(axis=0))
        return hand.minimising([(hand.one, bits.sum(axis=0))], flips=bits)

    peer = partial(cp_sat.attack, [first * image], margins)
    return Case(f"attack {pixels}-{neurons}-{classes}", model, by_hand, fewest, for_cp_sat=peer)


def _clarified(image: Any, first: Any, margins: Any) -> Any:
    """Two random flips fool nearly any random image. A few greedy steps give one that the network is surer of."""
    rivals = margins[margins.any(axis=1)]
    for _ in range(len(image) // 8):
        near = image * (1 - 2 * np.eye(len(image), dtype=int))
        image = near[(np.tanh(near @ first.T / 4) @ rivals.T).max(axis=1).argmin()]
    return image


def _fewest_flips(terms: Any, margins: Any, most: int = 4) -> int:
    """0 if no set of at most `most` will do."""
    for count in range(1, most + 1):
        sets = np.array(list(itertools.combinations(range(terms.shape[1]), count)))
        sums = terms.sum(axis=1) - 2 * sum(terms.T[column] for column in sets.T)
        if (np.where(sums >= 0, 1, -1) @ margins.T > 0).any():
            return count
    return 0


def suite(seed: int) -> list[Case]:
    return [
        *(sigmoid_sum(*shape, seed) for shape in ((7, 60, 2), (10, 9, 4), (14, 15, 8))),
        *(argmax(*shape) for shape in ((4, 5), (6, 7))),
        *(thesis_decoder(*shape, seed) for shape in ((3, 5), (4, 8))),
        *(rnn_decoder(*shape, seed) for shape in ((2, 3, 6), (3, 4, 5), (4, 4, 7), (4, 7, 4))),
        rnn_decoder(3, 3, 6, seed, ternary=True),
        *(attack(*shape, seed) for shape in ((14, 6, 3), (18, 8, 5))),
    ]
