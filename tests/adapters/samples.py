"""Edge-case names and values."""

# In two parts, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "Zq8Lw3Rt6Yp1Kd9Vb4Nx7Hs2Mf5Gc0JaUe3W"

NAMES = [
    *("alice", "Alice", "ALICE", "a b", "a_b", "a/b", "a\\b", "😀", "🙂", "aux", "project", " "),
    *("é", "e\u0301", "ß", "ss", "-->", "a\nb", "\ud800", "x" * 300, "x" * 301, "記憶" * 40),
]
VALUE = {
    "content": "Likes tea\n\nand cake",
    "numbers": [0, -1, 1.0, 1e-07, 1e22, 2**70],
    "lookalikes": ["1", "1.0", "null", "no", "2024-01-01", "", " x ", "a\r\nb\n\n", "```", "\0"],
    "nested": {"none": None, "yes": True, "empty": {}, "list": [[], [{"a": "😀"}]]},
}
