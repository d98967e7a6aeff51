"""A signal stops a command with its status, wherever in the program it lands."""

import signal
from contextlib import suppress

import pytest

import lcurve
from lcurve.errors import LcurveError
from lcurve.runner.supervisor import Supervisor
from lcurve.stopping import stopping_cleanly
from lcurve.storage.folder import Folder
from lcurve.store.lease import Lease

PROGRAM = """
import signal, sys, time
from contextlib import suppress
from lcurve.cli.app import COMMANDS, main
from lcurve.stopping import raise_if_stopped

def send():
    signal.raise_signal(int(sys.argv[1]))

class Finalised:
    def __del__(self):
        send()

class Named:
    def __set_name__(self, owner, name):
        send()

def work():
    try:
        {statement}
        raise_if_stopped()
        time.sleep(30)
    finally:
        print("unwound")

COMMANDS["work"] = work
main(["work"])
"""

PLACES = [
    "send()",
    "exec('send()')",
    "Finalised()",
    "with suppress(BaseException): send()",
    "type('Wrapping', (), {'attribute': Named()})",
]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("statement", PLACES)
def test_a_signal_is_neither_lost_nor_mistaken(tmp_path, processes, statement, stop):
    (tmp_path / "program.py").write_text(PROGRAM.format(statement=statement))
    program = processes.python("-m", "program", int(stop))
    assert program.wait(60) == 128 + stop
    assert processes.said(program) == "unwound\n"


def test_an_error_while_stopping_is_reported(tmp_path, processes):
    program = PROGRAM.format(statement="send()").replace('print("unwound")', "open('absent')")
    (tmp_path / "program.py").write_text(program)
    stopped = processes.python("-m", "program", int(signal.SIGTERM))
    assert stopped.wait(60) == LcurveError.exit_status
    assert "No such file" in processes.said(stopped)


def send_and_drop(*_):
    with suppress(BaseException):
        signal.raise_signal(signal.SIGTERM)


def status_of(action):
    with pytest.raises(SystemExit) as stopped, stopping_cleanly():
        action()
    return stopped.value.code


def test_a_dropped_stop_gives_its_status_to_a_command_that_never_looks():
    assert status_of(send_and_drop) == 128 + signal.SIGTERM
    with stopping_cleanly():
        pass


def test_a_dropped_stop_ends_a_sweep(study, client, monkeypatch):
    monkeypatch.setattr(Supervisor, "_submit", send_and_drop)
    assert status_of(lambda: study.run(client)) == 128 + signal.SIGTERM
    assert (lcurve.open(study.output)["status"] == 0).all()


def test_a_dropped_stop_ends_the_wait_for_a_lease(tmp_path):
    with Lease(Folder(tmp_path)):
        waiting = Lease(Folder(tmp_path), waiting=send_and_drop)
        assert status_of(waiting.__enter__) == 128 + signal.SIGTERM


def test_a_dropped_stop_ends_the_wait_for_a_scheduler(study, monkeypatch):
    def run():
        lcurve.run(study.file, scheduler_file=str(study.folder / "absent"), wait_for_cluster=True)

    monkeypatch.setattr("lcurve.runner.progress.Progress.warn", send_and_drop)
    assert status_of(run) == 128 + signal.SIGTERM
