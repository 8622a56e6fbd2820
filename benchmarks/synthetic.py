"""Generate seeded stores of any size, with Zipf-distributed word frequencies."""

import itertools
import random

COMMON_WORDS = """
service request timeout cache queue deploy config user token retry limit database index worker
session build release schema client server error log metric job batch file stream event policy
region cluster storage backup network gateway search payment order account report alert test
version
"""
CONNECTIVES = [
    "the",
    "is",
    "for",
    "with",
    "in",
    "uses",
    "runs on",
    "after",
    "of",
    "to",
    "and",
    "every",
]
UNITS = ["seconds", "minutes", "hours", "days", "MB", "%", "requests", "workers"]
PRODUCTS = ["PostgreSQL", "MySQL", "Redis", "Kafka", "RabbitMQ", "AWS", "Azure", "React", "Django"]


class Corpus:
    def __init__(self, seed=1):
        self.random = random.Random(seed)
        syllables = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
        pseudo_words = {"".join(self.random.choices(syllables, k=3)) for _ in range(20_000)}
        self.vocabulary = COMMON_WORDS.split() + self.random.sample(
            sorted(pseudo_words), len(pseudo_words)
        )
        ranks = range(len(self.vocabulary))
        self.weights = list(itertools.accumulate(1 / (rank + 10) for rank in ranks))
        self.areas = self.vocabulary[:40]

    def sample_words(self, count):
        return self.random.choices(self.vocabulary, cum_weights=self.weights, k=count)

    def generate_sentence(self):
        generator = self.random
        parts = [
            f"{a} {b} {generator.choice(CONNECTIVES)}"
            for a, b in zip(self.sample_words(3), self.sample_words(3), strict=True)
        ]
        end = generator.choice(
            [
                f"{generator.randint(1, 500)} {generator.choice(UNITS)}",
                generator.choice(PRODUCTS),
                *self.sample_words(2),
            ]
        )
        return f"{' '.join(parts[: generator.randint(1, 3)])} {end}.".capitalize()

    def generate_value(self):
        return " ".join(
            self.generate_sentence() for _ in range(self.random.choice([1, 1, 1, 1, 2, 4]))
        )

    def generate_key(self):
        group = self.random.choice(self.vocabulary[:25])
        return f"{self.random.choice(self.areas)}.{group}.{'_'.join(self.sample_words(2))}"

    def generate_memories(self, count):
        memories = {}
        while len(memories) < count:
            memories[self.generate_key()] = self.generate_value()
        return memories

    def generate_question(self):
        return "what is the {} {} for {} {}?".format(*self.sample_words(4))
