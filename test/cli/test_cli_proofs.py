# SPDX-License-Identifier: BSD-3-Clause
"""SODE_PROOF_DIR. A proof writes a new file there, so a file that stays shows that none ran."""

import os

import pytest
from harness import BUILD

PROGRAM = BUILD / "examples/list_sum.o"


@pytest.fixture
def proofs(tmp_path, monkeypatch):
    (tmp_path / "proofs").mkdir(mode=0o700)
    monkeypatch.setenv("SODE_PROOF_DIR", str(tmp_path / "proofs"))
    return tmp_path / "proofs"


def is_proved_again(sode, copy):
    with copy.open() as old:
        sode.ok("verify", PROGRAM)
        return os.fstat(old.fileno()).st_nlink == 0


def test_only_an_exact_and_private_copy_saves_a_proof(sode, proofs):
    sode.ok("verify", PROGRAM)
    (copy,) = proofs.iterdir()
    assert not is_proved_again(sode, copy)

    whole = copy.read_bytes()
    # The prover's identity, the prefix's size, an instruction and a cut.
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        for at in (0, 12, len(whole) // 2, len(whole) - 1)
    ]
    for other in *flipped, whole[:-1], whole + b"\0":
        copy.write_bytes(other)
        assert is_proved_again(sode, copy)
        assert copy.read_bytes() == whole
    copy.chmod(0o620)
    assert is_proved_again(sode, copy)


def test_a_directory_that_is_open_to_others_or_missing_is_refused(sode, proofs):
    for mode in 0o770, 0o707:
        proofs.chmod(mode)
        assert "only this user can write" in sode.fails("verify", PROGRAM, status=2)
    proofs.rmdir()
    assert "SODE_PROOF_DIR: No such file" in sode.fails("verify", PROGRAM, status=2)
