"""Timing helpers and markdown table output."""

import statistics
import time


def measure_seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def measure_interleaved(generate_input, *actions, rounds=4, samples_per_round=15):
    """Return each action's median milliseconds on the same inputs from `generate_input`.

    Actions alternate in each of `rounds` rounds, so that noise affects them equally. One extra
    warm-up call per round is discarded.
    """
    times = [[] for _ in actions]
    for _ in range(rounds):
        batch = [generate_input() for _ in range(samples_per_round + 1)]
        for samples, action in zip(times, actions, strict=True):
            samples += [measure_seconds(action, item) for item in batch][1:]
    return [1000 * statistics.median(samples) for samples in times]


def print_row(*cells):
    formatted = (f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(formatted)} |", flush=True)


def print_table_header(*headings):
    print()
    print_row(*headings)
    print("|---" * len(headings) + "|")
