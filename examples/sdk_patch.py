"""The plugin in a program that drives DSH through its SDK, with no install step.

Run it with: python examples/sdk_patch.py "your task"
It uses your own DSH home and provider, as any SDK program does.
"""

import os
import sys

from deepseek_harness import DeepSeekHarness

import retry_noop


def main(task: str) -> None:
    home = os.environ.get("DSH_HOME", "~/.dsh")
    with DeepSeekHarness(dsh_home=home, patches=(retry_noop.dsh_patch(rules="all"),)) as harness:
        print(harness.run(task).final_response)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]) or "List the files in this folder.")
