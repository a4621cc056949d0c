"""`matches` against Python's own `re`."""

import itertools
import re

import numpy as np
import pytest

import isingc as ic
from isingc.ir.interpreter import run

PATTERNS = (
    r".*ab.* ^a.*b$ a&b. [^a\x20]+ \w+\. (?:a|b){2}.? a*?b+ (a|)b.{1,9} z|a... (?i)A.* \d\s?.+ a{,2}[^\W1]+ .* zzzz "
    r"(a|b\x20)+ (?i:É)(.|\n)* ((a|b)*\.)* (^a|^b).*(a$|1\Z) a{0}b{2,3}.{0,2} (){3}.{4}"
)


def truth_table(pattern, alphabet, length, **options):
    model = ic.Model()
    model.output("y", ic.matches(model.choice("t", len(alphabet), length), pattern, alphabet, **options))
    rows = np.array(list(itertools.product(range(len(alphabet)), repeat=length)))
    return rows, run(model.program, rows.T).outputs["y"].tolist()


@pytest.mark.parametrize("pattern", PATTERNS.split())
def test_characters_match_as_in_re(pattern):
    alphabet = "ab .&1é\n"
    rows, ours = truth_table(pattern, alphabet, 4)
    assert ours == [bool(re.fullmatch(pattern, "".join(alphabet[k] for k in row))) for row in rows]


@pytest.mark.parametrize(
    ("words", "separator", "between", "pattern"),
    [
        (["the", "cat", "sat", "a"], None, " ", r"(the|a) \w+at .*"),
        (["the", " cat", "s", " "], None, "", r".*cats.*"),
        (["a", "b"], None, "", "ab+"),
        (["ab", "c", "", "a"], "", "", "a?bc+"),
    ],
)
def test_words(words, separator, between, pattern):
    rows, ours = truth_table(pattern, words, 3, separator=separator)
    assert ours == [bool(re.fullmatch(pattern, between.join(words[k] for k in row))) for row in rows]
    assert any(ours)


def test_rows_are_sequences_and_constants_work():
    assert ic.matches([[0, 1], [1, 1], [0, 0]], "a.", "ab").value.tolist() == [1, 0, 1]


@pytest.mark.parametrize("goal", ["qubits", "sampling"])
def test_a_text_program_finds_the_cheapest_match(goal):
    text = """
        const words = ["the", "cat", "dog", "sat"]
        var t: choice(len(words))[4]
        require matches(t, "the .*(cat|dog) sat.*", words) and not matches(t, ".*cat.*", words)
        minimize t @ [1, 1, 1, 2]
    """
    assert ic.parse(text).compile(goal=goal).solve(seed=0).best["t"].tolist() == [0, 2, 3, 0]


@pytest.mark.parametrize(
    ("pattern", "alphabet", "message"),
    [
        ("(a", "ab", "not a regular expression: missing"),
        (r"(a)\1.*", "ab", "cannot have backreferences"),
        ("a^b", "ab", "inner anchors"),
        ("(a{100}){100}", "ab", "at most 2,000 characters"),
        ("a{1000000000}", "ab", "at most 2,000 characters"),
        (".*a.{25}", "ab", "at most 4,096 states"),
        ("a+", [1, 2], "a string or a list of words"),
        ("(ab)+", ["ab", "c"], "it can without them"),
    ],
)
def test_refusals(pattern, alphabet, message):
    with pytest.raises(ic.IsingcError, match=re.escape(message)):
        ic.matches(ic.Model().bit("t", 40), pattern, alphabet)


def test_a_token_outside_the_alphabet_is_refused():
    with pytest.raises(ic.ModelError, match=r"must be an integer in 0\.\.1"):
        ic.parse('output y = matches([0, 2], "aa", "ab")').compile()


def test_tokens_that_lead_the_same_way_share_a_bit():
    model = ic.Model()
    model.require(ic.matches(model.choice("t", 27, 12), "[a-z]+( [a-z]+)*", " abcdefghijklmnopqrstuvwxyz"))
    assert model.compile(encodings={"t": "one-hot"}).bqm.num_variables < 12 * (27 + 8)


def test_a_long_optional_repeat_is_followed():
    assert ic.matches([[0] * 300 + [1], [0] * 301], "(a?){300}b", "ab").value.tolist() == [1, 0]
