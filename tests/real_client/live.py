"""Keep the real client slowly at work, for ctxtop to follow.

python -m tests.real_client.live FOLDER [--pause SECONDS]
"""

import argparse
from contextlib import suppress
from pathlib import Path

from tests.real_client import scenarios
from tests.real_client.runner import install_client, play
from tests.real_client.script import Prompt, Scenario, setup

_ROUNDS = 10
_PARTS = (scenarios.SINGLE, scenarios.SUBAGENTS, scenarios.NOISY, scenarios.PARALLEL, scenarios.LONG)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a new folder for the project and the transcripts")
    parser.add_argument("--pause", type=float, default=2.0, help="seconds before each reply (default: 2)")
    args = parser.parse_args()
    folder = args.folder.resolve()
    if folder.exists() and any(folder.iterdir()):
        parser.error(f"{folder} is not empty")
    work = [reply for part in _PARTS for reply in part.replies if reply[-1]["type"] == "tool_use"]
    steps = [setup("compact-window", "200k"), Prompt("Review the parcel service")]
    print(f"Follow it with: ctxtop --dir {folder / 'claude'}", flush=True)
    subagents = {prompt: replies * _ROUNDS for prompt, replies in scenarios.SUBAGENTS.subagents.items()}
    with suppress(KeyboardInterrupt):
        play(Scenario(steps, work * _ROUNDS, subagents, pause=args.pause), folder, install_client())


if __name__ == "__main__":
    main()
