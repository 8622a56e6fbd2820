"""Measure the credential detector's recall on synthetic secrets, and its rejections of real files.

python -m benchmarks.credentials [--cases CASES_JSONL --clones DIRECTORY] [CHECKOUT ...]

`--clones` holds OWNER+NAME/repo for each repository of the cases. Each case's `memory_paths` are
read at its commit and the parent, and each CHECKOUT's instruction files at HEAD. Each rejected line
is printed, to be judged by reading.
"""

import argparse
import json
import random
import subprocess
import time
from pathlib import Path

from keybook.check.documents.discovery import is_instruction_file
from keybook.model.credentials import find_credentials, redact_credentials
from tests import credential_forms

SAMPLES_PER_FORM = 20


def report_recall(name, forms):
    generator = random.Random(0)
    for secret_type, generate in credential_forms.GENERATORS.items():
        samples = [(form, generate(generator)) for form in forms for _ in range(SAMPLES_PER_FORM)]
        misses = [
            form
            for form, secret in samples
            if secret in redact_credentials(form.replace("{}", secret))
        ]
        detected_count = len(samples) - len(misses)
        print(f"{name}, {len(forms)} forms, {secret_type}: {detected_count}/{len(samples)}")
        for form in dict.fromkeys(misses):
            if misses.count(form) > SAMPLES_PER_FORM // 2:
                print(f"  missed: {form!r}")


def read_blobs(repository, revisions):
    """Yield (revision, text) for each `COMMIT:PATH` in `revisions` that exists."""
    command = ["git", "-C", repository, "cat-file", "--batch"]
    request = "".join(f"{revision}\n" for revision in revisions).encode()
    output = subprocess.run(command, input=request, capture_output=True, check=True).stdout
    offset = 0
    for revision in revisions:
        start = output.index(b"\n", offset) + 1
        header, offset = output[offset:start].split(), start
        if header[-1] != b"missing":
            offset += int(header[-1]) + 1
            yield revision, output[start : offset - 1].decode(errors="replace")


def load_files(arguments):
    """Return each distinct text with the name of one of its versions."""
    revisions = {}
    for line in arguments.cases.read_text().splitlines() if arguments.cases else ():
        case = json.loads(line)
        repository = arguments.clones / case["repo"].replace("/", "+") / "repo"
        revisions.setdefault(repository, []).extend(
            f"{case['commit']}{suffix}:{path}"
            for path in case["memory_paths"]
            for suffix in ("^", "")
        )
    for checkout in arguments.checkouts:
        paths = subprocess.check_output(["git", "-C", checkout, "ls-files", "-z"], text=True)
        revisions[checkout] = [f"HEAD:{p}" for p in paths.split("\0") if is_instruction_file(p)]
    return {
        text: f"{repository} {revision}"
        for repository, names in revisions.items()
        for revision, text in read_blobs(repository, names)
    }


def report_rejections(files):
    start_time = time.process_time()
    results = {text: find_credentials(text) for text in files}
    seconds = time.process_time() - start_time
    rejected_count = sum(map(bool, results.values()))
    megabytes = sum(map(len, files)) / 1e6
    print(f"Rejected {rejected_count} of {len(files)} files ({megabytes:.1f} MB, {seconds:.1f} s)")
    lines = {
        text.split("\n")[text.count("\n", 0, credential.start)].strip(): files[text]
        for text, credentials in results.items()
        for credential in credentials
    }
    for line, name in lines.items():
        print(f"  {name}\n    {line[:200]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path)
    parser.add_argument("--clones", type=Path)
    parser.add_argument("checkouts", type=Path, nargs="*")
    arguments = parser.parse_args()
    report_recall("development", credential_forms.DEVELOPMENT_FORMS)
    report_recall("validation", credential_forms.VALIDATION_FORMS)
    report_rejections(load_files(arguments))


if __name__ == "__main__":
    main()
