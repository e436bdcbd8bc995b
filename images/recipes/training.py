"""What PGO and BOLT learn from. It does the same work each time, unlike CPython's own tests."""

import ast
import collections
import json
import pathlib
import pickle
import re
import textwrap

WORD = re.compile(r"\w+")

for path in sorted(pathlib.Path("Lib").glob("[a-d]*.py")):
    text = path.read_text(encoding="utf-8")
    tree = ast.parse(text)
    compile(ast.unparse(tree), path.name, "exec")
    words = collections.Counter(WORD.findall(text))
    pickle.loads(pickle.dumps(json.loads(json.dumps(words, indent=1, sort_keys=True))))
    textwrap.fill(" ".join(f"{word}: {count / 7:.2f}" for word, count in words.most_common()))
