// SPDX-License-Identifier: BSD-3-Clause

//! Has PREVAIL prove, a piece at a time, that the code touches only its arena.
//!
//! Between pieces, r0 to r9 and the writable slots hold numbers. Each piece becomes a small program
//! that assumes only that, and must restore it, so the proofs add up to one of the whole by
//! induction. The arena is shown to PREVAIL as a packet of unknown size, so the proof holds for
//! every size from the prefix's up.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use prevail::crab::ebpf_domain::DomainContext;
use prevail::crab::var_registry::VariableRegistry;
use prevail::fwd_analyzer::analyze;
use prevail::ir::program::Program;
use prevail::ir::unmarshal::unmarshal;
use prevail::linux::linux_platform::LinuxPlatform;
use prevail::spec::config::{EbpfRuntimeConfig, EbpfVerifierOptions};
use prevail::spec::ebpf_base::EbpfCtxDescriptor;
use prevail::spec::type_descriptors::ProgramInfo;

use crate::code::{Code, FRAME_POINTER, Insn, Kind, Refusal, op, refuse, slot};

/// The proof's context: the packet's two ends, then a field that reads as any number.
static CONTEXT: EbpfCtxDescriptor = EbpfCtxDescriptor {
    size: 24,
    data: 0,
    end: 8,
    meta: -1,
};
const ANY_NUMBER: i16 = 16;

/// A piece, wrapped in the instructions that only the proof has.
#[derive(Default)]
struct Model {
    insns: Vec<Insn>,
}

impl Model {
    fn push(&mut self, op: u8, dst: u8, src: u8, off: i16, imm: i32) {
        self.insns.push(Insn::new(op, dst, src, off, imm));
    }

    /// A jump to the next instruction changes nothing, but PREVAIL allows this one only on a number.
    fn require_number(&mut self, reg: u8) {
        self.push(op::JSET_IMM, reg, 0, 0, 1);
    }

    fn aim(&mut self, jump: usize, to: usize) -> Result<(), String> {
        self.insns[jump].off = i16::try_from(to - jump - 1).map_err(|_| "a piece is too long")?;
        Ok(())
    }

    /// Fills the slots that the piece reads as `sode_code_run` does.
    fn assume_frame(&mut self, slots: &BTreeSet<i16>, prefix_size: i32) {
        if slots.iter().any(|at| !slot::NUMBERS.contains(at)) {
            self.push(op::LOAD, 2, 1, CONTEXT.data as i16, 0);
            self.push(op::LOAD, 3, 1, CONTEXT.end as i16, 0);
            self.push(op::STORE, FRAME_POINTER, 2, slot::BASE, 0);
            self.push(op::SUB_REG, 3, 2, 0, 0);
            self.push(op::JSGE_IMM, 3, 0, 2, prefix_size);
            self.push(op::MOV_IMM, 0, 0, 0, 0);
            self.push(op::EXIT, 0, 0, 0, 0);
        }
        for (at, width) in slot::LIMITS
            .into_iter()
            .filter(|(at, _)| slots.contains(at))
        {
            self.push(op::MOV_REG, 2, 3, 0, 0);
            self.push(op::SUB_IMM, 2, 0, 0, width);
            self.push(op::STORE, FRAME_POINTER, 2, at, 0);
        }
        for at in slot::NUMBERS.into_iter().filter(|at| slots.contains(at)) {
            self.push(op::LOAD, 2, 1, ANY_NUMBER, 0);
            self.push(op::STORE, FRAME_POINTER, 2, at, 0);
        }
    }

    fn assume_numbers(&mut self, regs: &BTreeSet<u8>) {
        // r1 goes last, since it holds the context.
        for &reg in regs.iter().filter(|&&reg| reg != 1).chain(regs.get(&1)) {
            self.push(op::LOAD, reg, 1, ANY_NUMBER, 0);
        }
    }

    /// Copies the piece. Every way out of it leads to the instruction after the copy.
    fn copy(&mut self, code: &Code, piece: &Range<usize>) -> Result<(), String> {
        let mut starts = Vec::new();
        let mut jumps = Vec::new();
        for at in piece.clone() {
            let mut insn = code.insns[at];
            starts.push(self.insns.len());
            match insn.kind() {
                // PREVAIL takes addresses to be below 2^31, so comparing one would hide live code.
                Kind::Branch => {
                    self.require_number(insn.dst);
                    if insn.op & op::FROM_REG != 0 {
                        self.require_number(insn.src);
                    }
                }
                Kind::Store if insn.op == op::STORE => self.require_number(insn.src),
                Kind::Goto | Kind::Exit => insn = Insn::new(op::JA, 0, 0, 0, 0),
                _ => {}
            }
            if matches!(insn.kind(), Kind::Goto | Kind::Branch) {
                let inside = code
                    .target(at)
                    .filter(|to| (at + 1..piece.end).contains(to));
                jumps.push((self.insns.len(), inside.unwrap_or(piece.end)));
            }
            self.insns.push(insn);
        }
        starts.push(self.insns.len());
        jumps
            .into_iter()
            .try_for_each(|(jump, to)| self.aim(jump, starts[to - piece.start]))
    }

    fn of(code: &Code, piece: &Range<usize>) -> Result<Self, String> {
        let insns = &code.insns[piece.clone()];
        let mut model = Self::default();
        // A register that the piece does not name keeps its number, and can be left out.
        let mut regs: BTreeSet<_> = insns.iter().flat_map(|insn| [insn.dst, insn.src]).collect();
        regs.remove(&FRAME_POINTER);

        if piece.start == 0 {
            // The registers arrive holding the host's addresses, so the first piece must set all.
            regs.extend(0..FRAME_POINTER);
        } else {
            let loads = insns.iter().filter(|insn| insn.kind() == Kind::Load);
            model.assume_frame(
                &loads.filter_map(|insn| insn.slot()).collect(),
                code.prefix_size,
            );
            model.assume_numbers(&regs);
        }
        model.copy(code, piece)?;
        for reg in regs {
            model.require_number(reg);
        }
        model.push(op::MOV_IMM, 0, 0, 0, 0);
        model.push(op::EXIT, 0, 0, 0, 0);
        Ok(model)
    }

    fn verify(&self, platform: &LinuxPlatform) -> Result<(), String> {
        let mut options = EbpfVerifierOptions::default();
        options.runtime.max_packet_size = EbpfRuntimeConfig::MAX_PACKET_SIZE_LIMIT;
        options.runtime.subprogram_stack_size = (-slot::BASE).into();
        options.runtime.max_call_stack_frames = 1;
        let mut info = ProgramInfo::default();
        info.program_type.ctx_descriptor = Some(&CONTEXT);

        let raw: Vec<_> = self.insns.iter().map(|insn| insn.to_prevail()).collect();
        let sequence = unmarshal(&raw, &mut Vec::new(), &info, platform, &options)
            .map_err(|error| error.to_string())?;
        let program = Program::from_sequence(&sequence, &mut info, platform, &options)
            .map_err(|error| error.to_string())?;
        let context = DomainContext {
            program_info: &info,
            program: &program,
            runtime: &options.runtime,
            options: &options,
            platform,
        };
        let result = analyze(&program, &context, &mut VariableRegistry::new());
        match result.find_first_error() {
            Some(error) => Err(error.message),
            None if result.failed => Err("PREVAIL gave no reason".into()),
            None => Ok(()),
        }
    }
}

pub fn prove(code: &Code) -> Result<(), Refusal> {
    let platform = LinuxPlatform::new();
    let mut proved = HashSet::new();
    for piece in code.pieces() {
        let outcome = Model::of(code, &piece).and_then(|model| {
            if !proved.contains(&model.insns) {
                model.verify(&platform)?;
                proved.insert(model.insns);
            }
            Ok(())
        });
        outcome.or_else(|reason| refuse(piece.start, &reason))?;
    }
    Ok(())
}
