TESTS = {
    "test_rounding": round(2.5) == 3,
    "test_joining": "-".join("ab") == "a-b",
    "test_slicing": "matrix"[1:3] == "at",
}

for name, passed in TESTS.items():
    print(name, "passed" if passed else "FAILED")
