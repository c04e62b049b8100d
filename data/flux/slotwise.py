"""Makes slotwise the scheduler of the instances that flux start, flux alloc and flux batch create.

Copy this file to /etc/flux/modprobe/rc1.d/, or to DIR/rc1.d/ with FLUX_MODPROBE_PATH_APPEND=DIR.

SLOTWISE         the program (default: slotwise, on PATH); "none" keeps Flux's own scheduler
SLOTWISE_OPTIONS more flags for slotwise serve
"""

import contextlib
import os
import shlex
import shutil
import sys

import flux.subprocess
from flux.modprobe import task

# The broker keeps standard output for flux dmesg, and shows standard error to the user.
# With no scheduler, a batch job would hold its nodes idle until its time is up.
RUN_OR_FALL_BACK = """
"$@" 2>&1 && exit
# This waits for an instance that is starting, and fails in one that is ending.
flux python -c 'import flux; flux.Flux().rpc("state-machine.wait").get()' 2>/dev/null || exit
echo "slotwise has failed, so Flux's own scheduler is used; flux dmesg says why" >&2
exec flux modprobe load sched feasibility
"""


def setup(context):
    name = os.environ.get("SLOTWISE", "slotwise")
    if context.rank != 0 or name == "none" or os.environ.get("FLUX_SCHED_MODULE") == "none":
        return
    # In a system instance, slotwise-flux.service starts it.
    if context.attr_get("broker.sd-notify", "0") == "0":
        program = shutil.which(name)
        if program is None:
            print(f"slotwise: {name} is not found, so Flux's own scheduler is used", file=sys.stderr)
            return
        context.set("slotwise", program)
    for module in ("sched", "feasibility", "sched-fluxion-resource"):
        with contextlib.suppress(ValueError):  # it is not installed
            context.modprobe.disable(module)


@task("slotwise", ranks="0", after=["job-manager", "job-info", "resource"])
def start(context):
    program = context.get("slotwise")
    if program is None:
        return
    command = ["sh", "-c", RUN_OR_FALL_BACK, "sh"]
    # The broker stops it at the end. The patience is for a broker that is killed.
    command += [program, "serve", "--flux-uri", context.attr_get("local-uri"), "--listen", "127.0.0.1:0", "--flux-patience", "10s"]
    command += shlex.split(os.environ.get("SLOTWISE_OPTIONS", ""))
    flux.subprocess.rexec_bg(context.handle, command, label="slotwise").get()
