"""Put a model into a C program, and into a Python with nothing installed.

It needs only the plain install and a C compiler: python examples/embed.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numba_dnm

C_PROGRAM = r"""
#include <stdio.h>
#include "spine.h"

int main(void) {
    float x[SPINE_N_COLUMNS], proba[SPINE_N_CLASSES];
    if (spine_self_test() != 0) return 1;
    for (int i = 0; i < SPINE_N_COLUMNS; i++)
        if (scanf("%f", &x[i]) != 1) return 1;
    const int chosen = spine_predict(x);
    spine_predict_proba(x, proba);
    printf("%s %.3f\n", spine_label(chosen), proba[chosen]);
}
"""

PYTHON_PROGRAM = """
import spine
row = input().split()
print(spine.predict(row), f"{max(spine.predict_proba(row)):.3f}")
"""


def main() -> None:
    data = numba_dnm.datasets.read("vertebral")
    model = numba_dnm.fit(data.X[1:], data.labels[1:], random_state=0)
    new = data.X[:1]
    print("library:", model.predict(new)[0], f"{model.predict_proba(new).max():.3f}")

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)

        def answer(*program: str | Path) -> str:
            row = " ".join(map(str, new[0]))
            return subprocess.check_output(program, cwd=folder, input=row, text=True).strip()

        model.export(folder / "spine.h", self_test=True)
        (folder / "main.c").write_text(C_PROGRAM)
        subprocess.run(["cc", "-O2", "main.c", "-o", "main"], cwd=folder, check=True)
        print("C:      ", answer(folder / "main"))

        model.export(folder / "spine.py")
        print("Python: ", answer(sys.executable, "-S", "-c", PYTHON_PROGRAM))  # -S: no packages


if __name__ == "__main__":
    main()
