"""What aliases, ranges and several packs multiply has a limit, and passing it is one mistake."""

import pytest

HEAD = "providers: {h: Microsoft-Windows-HttpService}\n"


def times(text, count):
    return ", ".join(text.replace("#", str(number)) for number in range(count))


def counter(value):
    return f"{HEAD}metrics: [{{counter: c, from: h/12, value: '{value}'}}]"


def steps(step, count):
    return f"{HEAD}tables: {{t: {{put: [&s {step}, {times('*s', count - 1)}]}}}}"


# The text of a pack, how many such packs there are, and the cause.
CASES = {
    "items": (counter(f"int(1 in [{times('#', 257)}])"), 1, "more than 256 items in a list"),
    "fields": (counter(f"int(1 in [{times('F#', 33)}])"), 1, "at most 32 fields"),
    "param": (f"params: {{a: [{times('#', 257)}]}}", 1, "more than 256 items"),
    "providers": (f"providers: {{{times('p#: kernel/Image', 256)}}}", 5,
                  "more than 1024 providers"),
    "tables": (f"{HEAD}tables: {{{times('t#: {put: {from: h/1, key: 1}}', 256)}}}", 5,
               "more than 1024 tables"),
    "rules": (steps("{from: h/1, key: 1}", 4097), 1, "more than 4096 rules and steps"),
    "selectors of a rule": (steps(f"{{from: h/{'1|' * 256}1, key: 1}}", 1), 1,
                            "more than 256 selectors"),
    "selectors": (steps(f"{{from: h/{'1|' * 255}1, key: 1}}", 33), 1, "more than 8192 selectors"),
    "terms": (f"params: {{a: [{times('#', 256)}]}}\n"
              + steps("{from: h/1, key: 1 in param.a}", 800), 1, "more than 200000 terms"),
}


@pytest.mark.parametrize("text, count, cause", CASES.values(), ids=CASES)
def test_a_pack_past_a_limit_is_one_mistake(etwmeter, tmp_path, text, count, cause):
    for number in range(count):
        (tmp_path / f"p{number}.yaml").write_text(f"pack: p{number}\n{text}\n")
    packs = [f"--pack=p{number}.yaml" for number in range(count)]
    report = etwmeter("check", *packs, expect=2, cwd=tmp_path).stderr
    assert cause in report
    assert report.endswith("found 1 mistake\n")


def test_checking_has_a_bound_where_terms_and_events_multiply(etwmeter, tmp_path):
    key = " || ".join(["1 in param.a"] * 60)
    (tmp_path / "p.yaml").write_text(f"pack: p\nparams: {{a: [{times('#', 256)}]}}\n"
                                     + steps(f"{{from: h/{'0-99|' * 255}1, key: {key}}}", 8))
    report = etwmeter("check", "--pack", "p.yaml", expect=2, cwd=tmp_path).stderr
    assert "million steps to check" in report
