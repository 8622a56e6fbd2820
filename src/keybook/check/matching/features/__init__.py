"""The features of a candidate, which the classifier turns into a probability.

"Own" is the edited claim, and "other" the claim of the other memory. A feature that does not apply
is left out, and counts as 0. After any change here, run `python -m tools.train_checker`.
"""
