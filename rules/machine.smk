# How jobs start and share the machine. No other file reaches into Snakemake's internals.

import subprocess

from dipstick.runs.machine import gpus, lock, usable_memory_mb

TESTED_SNAKEMAKE = "9.27"
# An image GAN is too small to keep a card busy, so it takes one share. A stack takes them all.
SHARES_PER_CARD = 4
IS_TESTED = snakemake.__version__.startswith(f"{TESTED_SNAKEMAKE}.")
IS_MAIN = workflow.is_main_process
CORES = min(workflow.resource_settings.cores or 1, os.cpu_count())
CONFIG_FILES = [Path(file).absolute() for file in workflow.configfiles]
if IS_MAIN and not IS_TESTED:
    logger.warning(
        f"This workflow is tested with Snakemake {TESTED_SNAKEMAKE} alone. If it fails under "
        f"{snakemake.__version__}, run: pip install 'snakemake[reports]=={TESTED_SNAKEMAKE}.*'"
    )

# The library is installed in no env, and a job must import nothing from the user's own Python.
shell.prefix(
    f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(ROOT/ 'src'))} PYTHONNOUSERSITE=1;"
    " unset PYTHONDONTWRITEBYTECODE; "
)
CALLERS = {name: os.environ.get(name) for name in ("PYTHONPATH", "PYTHONNOUSERSITE")}
if IS_MAIN:
    # Nor may pip, as it builds an env, take a package that it finds there for installed.
    os.environ.update(PYTHONPATH="", PYTHONNOUSERSITE="1")
    # Compiling every module of an env takes longer than installing it; jobs compile what they use.
    os.environ.setdefault("PIP_COMPILE", "0")


def share_machine(device):
    """Whatever --cores says, start no more than this machine holds. --resources overrides both."""
    cards = len(gpus()) if device == "cuda" else 0
    for name, total in {"mem_mb": max(2000, usable_memory_mb()), "gpu": max(1, cards)}.items():
        if name not in workflow.global_resources:
            workflow.register_resource(name, total)
    if "gpu_shares" not in workflow.global_resources:
        cards = workflow.global_resources["gpu"].value
        workflow.register_resource("gpu_shares", SHARES_PER_CARD * cards)


def cards_for_a_share(wildcards):
    """A job that takes one share counts no card on this machine, but must ask a cluster for one."""
    return int(study.device == "cuda" and workflow.non_local_exec)


def start_run():
    """The envs are built by now."""
    try:
        if not lock("run"):
            sys.exit("Another run is using this directory. Wait for it, or stop it.")
    except OSError as error:
        logger.warning(f"This directory cannot be locked ({error}). Start no second run in it.")
    # A cluster's jobs start Snakemake anew, and must find it where the caller did.
    os.environ.update({name: value or "" for name, value in CALLERS.items()})
    if IS_TESTED:
        lift_default_rate_limit()
        activate_each_env_once()


def lift_default_rate_limit():
    """Under a rate limit, each finished job leaves a timer that keeps rescanning the waiting ones.

    After a few hundred jobs the scheduler takes a core, and no flag turns the limit off.
    """
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def activate_each_env_once():
    """Snakemake asks conda how to activate an env before every job, which takes most of a second.

    The answer does not change during a run, so later jobs reuse it.
    """
    from snakemake.deployment.conda import Conda

    ask_anew = Conda.shellcmd

    @cache
    def activation(conda, address):
        command = [Path(conda.bin_path(), "conda"), "shell.posix", "activate", address]
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": ""}, text=True)

    def shellcmd(conda, address, command):
        if conda.container_img:
            return ask_anew(conda, address, command)
        # Conda runs an env's activation scripts inside a function, so they may use `local`.
        return f"enter() {{ eval {shlex.quote(activation(conda, address))}; }}; enter; {command}"

    Conda.shellcmd = shellcmd
