"""Helpers shared by the checker's tests."""


def list_likely(findings):
    return [(f.rule, set(f.keys)) for f in findings if f.confidence == "likely"]


def list_rule_names(findings):
    return [finding.rule for finding in findings]


def list_pairs(findings):
    """The rule and the keys of each finding, at either tier."""
    return [(finding.rule, set(finding.keys)) for finding in findings]


def assert_accuracy(results, minimum):
    """Assert that a share of at least `minimum` of `results` is right.

    `results` holds an `(example, actual, expected)` tuple for each example.
    """
    failures = [
        f"{example!r}: expected {expected!r}, got {actual!r}"
        for example, actual, expected in results
        if actual != expected
    ]
    accuracy = 1 - len(failures) / len(results)
    summary = f"accuracy {accuracy:.2f} on {len(results)} examples is below minimum={minimum}"
    assert accuracy >= minimum, "\n".join([summary, *failures])


def append_settings(kb, text):
    with (kb.root / "kb.yaml").open("a") as file:
        file.write(text)
