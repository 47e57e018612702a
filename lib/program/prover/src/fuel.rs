// SPDX-License-Identifier: BSD-3-Clause

//! Checks that every cycle spends fuel, which PREVAIL's proof says nothing about.
//!
//! Only a charge writes the fuel. It lowers it, and falls through only while some is left. So the
//! code ends if its graph has no cycle once those fall-through edges are taken out.

use crate::code::{Code, FRAME_POINTER, Insn, Kind, Refusal, op, refuse, slot};

const CHARGE_LEN: usize = 4;

fn is_charge(insns: &[Insn]) -> bool {
    let (reg, cost, out) = (insns[0].dst, insns[1].imm, insns[3].off);
    cost > 0
        && insns
            == [
                Insn::new(op::LOAD, reg, FRAME_POINTER, slot::FUEL, 0),
                Insn::new(op::SUB_IMM, reg, 0, 0, cost),
                Insn::new(op::STORE, FRAME_POINTER, reg, slot::FUEL, 0),
                Insn::new(op::JSLT_IMM, reg, 0, out, 0),
            ]
}

/// Marks the last instruction of each charge.
fn find_charges(code: &Code) -> Result<Vec<bool>, Refusal> {
    let count = code.insns.len();
    let mut is_target = vec![false; count];
    for to in (0..count).filter_map(|at| code.target(at)) {
        is_target[to] = true;
    }

    let mut ends_charge = vec![false; count + 1];
    for (at, window) in code.insns.windows(CHARGE_LEN).enumerate() {
        ends_charge[at + CHARGE_LEN - 1] =
            is_charge(window) && !is_target[at + 1..at + CHARGE_LEN].contains(&true);
    }
    for (at, insn) in code.insns.iter().enumerate() {
        if insn.kind() == Kind::Store && insn.slot() == Some(slot::FUEL) && !ends_charge[at + 1] {
            refuse(at, "it writes the fuel outside a charge")?;
        }
    }
    Ok(ends_charge)
}

pub fn check(code: &Code) -> Result<(), Refusal> {
    let count = code.insns.len();
    let ends_charge = find_charges(code)?;
    let free_edges = |at: usize| {
        let next = code.next(at).filter(|_| !ends_charge[at]);
        next.into_iter().chain(code.target(at))
    };

    // Peel off instructions that no remaining edge enters. A cycle never peels.
    let mut entering = vec![0_u32; count];
    for to in (0..count).flat_map(free_edges) {
        entering[to] += 1;
    }
    let mut ready: Vec<_> = (0..count).filter(|&at| entering[at] == 0).collect();
    while let Some(at) = ready.pop() {
        for to in free_edges(at) {
            entering[to] -= 1;
            if entering[to] == 0 {
                ready.push(to);
            }
        }
    }
    match entering.iter().position(|&edges| edges > 0) {
        Some(at) => refuse(at, "a loop spends no fuel"),
        None => Ok(()),
    }
}
