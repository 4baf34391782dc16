"""A script that kills a game's program, with all that it started, when Sparring is done or dead.

The program joins this process's group. Standard input gives the program's id, and then another
line or its end, which comes even if Sparring is killed.
"""

import os
import signal
import sys

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    program, _ = sys.stdin.readline().strip(), sys.stdin.readline()
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    elif program:
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", program], capture_output=True)
