"""Whatever a game's program does, its answers are used or refused with a clear error."""

from tests.fuzz import programs
from tests.fuzz.caps import Trial, needs_caps, sweep
from tests.fuzz.misbehaving import FAULTS

pytestmark = needs_caps


@sweep(400, 20_000)
def test_a_spoilt_answer_is_used_or_refused(seeds):
    trial = Trial()
    for seed in seeds:
        trial(seed, programs.spoilt_answer, seed)
    trial.assert_clear()


def test_an_extreme_member_is_used_or_refused():
    trial = Trial()
    for case in programs.EXTREME_MEMBERS:
        trial(case, programs.extreme_member, *case)
    trial.assert_clear()


@sweep(len(FAULTS), len(programs.FAULTY_PROCESSES))
def test_a_fault_on_the_pipes_is_harmless_or_explained(seeds):
    trial = Trial()
    for case in map(programs.FAULTY_PROCESSES.__getitem__, seeds):
        trial(case, programs.faulty_process, *case)
    trial.assert_clear()
