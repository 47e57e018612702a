// SPDX-License-Identifier: BSD-3-Clause

//! Confined code, and the rules on its form that both proofs rest on.

use std::io::{self, Read};
use std::ops::Range;

use prevail::spec::vm_isa::EbpfInst;

/// The slots of `struct sode_frame` in `confine.h`, as offsets from r10.
pub mod slot {
    pub const BASE: i16 = -72;
    /// Each limit's slot, and the width of the accesses that it is for.
    pub const LIMITS: [(i16, i32); 4] = [(-64, 1), (-56, 2), (-48, 4), (-40, 8)];
    pub const FUEL: i16 = -32;
    /// The slots that hold any number, and that the code may write.
    pub const NUMBERS: [i16; 4] = [FUEL, -24, -16, -8];
}

pub mod op {
    pub const JA: u8 = 0x05;
    pub const JA32: u8 = 0x06;
    pub const SUB_IMM: u8 = 0x17;
    pub const LOAD_WIDE: u8 = 0x18;
    pub const SUB_REG: u8 = 0x1f;
    pub const JSGE_IMM: u8 = 0x75;
    pub const JSET_IMM: u8 = 0x45;
    pub const LOAD: u8 = 0x79;
    pub const STORE_IMM: u8 = 0x7a;
    pub const STORE: u8 = 0x7b;
    pub const EXIT: u8 = 0x95;
    pub const MOV_IMM: u8 = 0xb7;
    pub const MOV_REG: u8 = 0xbf;
    pub const JSLT_IMM: u8 = 0xc5;
    /// The bit that makes the second operand a register.
    pub const FROM_REG: u8 = 0x08;
}

pub const FRAME_POINTER: u8 = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Alu,
    Wide,
    Load,
    Store,
    Goto,
    Branch,
    Exit,
    /// Calls, atomics and legacy packet loads: the rewriter leaves none.
    Forbidden,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Insn {
    pub op: u8,
    pub dst: u8,
    pub src: u8,
    pub off: i16,
    pub imm: i32,
}

impl Insn {
    pub fn new(op: u8, dst: u8, src: u8, off: i16, imm: i32) -> Self {
        Self {
            op,
            dst,
            src,
            off,
            imm,
        }
    }

    pub fn kind(self) -> Kind {
        match (self.op & 7, self.op >> 5) {
            _ if self.op == op::EXIT => Kind::Exit,
            _ if self.op == op::JA || self.op == op::JA32 => Kind::Goto,
            // Opcode 0 is a wide load's second half.
            _ if self.op == op::LOAD_WIDE || self.op == 0 => Kind::Wide,
            (1, 3 | 4) => Kind::Load,
            (2 | 3, 3) => Kind::Store,
            (4 | 7, _) => Kind::Alu,
            (5 | 6, _) if matches!(self.op >> 4, 1..=7 | 10..=13) => Kind::Branch,
            _ => Kind::Forbidden,
        }
    }

    /// The frame slot that it reads or writes.
    pub fn slot(self) -> Option<i16> {
        match self.kind() {
            Kind::Load if self.src == FRAME_POINTER => Some(self.off),
            Kind::Store if self.dst == FRAME_POINTER => Some(self.off),
            _ => None,
        }
    }

    /// Whether r10 appears only as the base of a whole slot that may be accessed that way.
    fn respects_frame(self) -> bool {
        let Some(at) = self.slot() else {
            return self.dst < FRAME_POINTER && self.src < FRAME_POINTER;
        };
        match self.op {
            op::LOAD => self.dst < FRAME_POINTER && (slot::BASE..0).contains(&at) && at % 8 == 0,
            op::STORE | op::STORE_IMM => self.src < FRAME_POINTER && slot::NUMBERS.contains(&at),
            _ => false,
        }
    }

    pub fn to_prevail(self) -> EbpfInst {
        EbpfInst::new(self.op, self.dst, self.src, self.off, self.imm)
    }
}

pub struct Refusal {
    pub at: usize,
    pub reason: String,
}

pub fn refuse(at: usize, reason: &str) -> Result<(), Refusal> {
    Err(Refusal {
        at,
        reason: reason.replace('\n', " "),
    })
}

pub struct Code {
    pub insns: Vec<Insn>,
    /// Where pieces start. Any choice is sound, but a poor one cannot be proved.
    pub cuts: Vec<bool>,
    /// The least size of an arena.
    pub prefix_size: i32,
}

fn read_bytes<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

impl Code {
    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        let count = u32::from_le_bytes(read_bytes(input)?);
        let prefix_size = i32::from_le_bytes(read_bytes(input)?);
        let mut code = Self {
            insns: Vec::new(),
            cuts: Vec::new(),
            prefix_size,
        };
        for _ in 0..count {
            let [op, regs] = read_bytes(input)?;
            let off = i16::from_le_bytes(read_bytes(input)?);
            let imm = i32::from_le_bytes(read_bytes(input)?);
            code.insns
                .push(Insn::new(op, regs & 15, regs >> 4, off, imm));
        }
        for _ in 0..count {
            code.cuts.push(read_bytes(input)? != [0]);
        }
        Ok(code)
    }

    /// Where the instruction at `at` jumps. A jump to before the start gives a huge index.
    pub fn target(&self, at: usize) -> Option<usize> {
        let insn = self.insns[at];
        let distance = if insn.op == op::JA32 {
            insn.imm
        } else {
            insn.off.into()
        };
        matches!(insn.kind(), Kind::Goto | Kind::Branch)
            .then(|| (at + 1).wrapping_add_signed(distance as isize))
    }

    pub fn next(&self, at: usize) -> Option<usize> {
        (!matches!(self.insns[at].kind(), Kind::Goto | Kind::Exit)).then_some(at + 1)
    }

    pub fn pieces(&self) -> Vec<Range<usize>> {
        let count = self.insns.len();
        let bounds: Vec<_> = (0..=count)
            .filter(|&at| at == count || self.cuts[at])
            .collect();
        bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// Checks that control stays in the code, and enters a piece only at its start.
    pub fn check_shape(&self) -> Result<(), Refusal> {
        if self.cuts.first() != Some(&true) {
            return refuse(0, "the code does not start with a piece");
        }
        for piece in self.pieces() {
            for at in piece.clone() {
                let insn = self.insns[at];
                if insn.kind() == Kind::Forbidden || (insn.kind() == Kind::Wide && insn.src != 0) {
                    return refuse(at, "confined code has no such instruction");
                }
                if !insn.respects_frame() {
                    return refuse(at, "it misuses the real stack");
                }
                if self.next(at) == Some(self.insns.len()) {
                    return refuse(at, "it runs past the end of the code");
                }
                if let Some(to) = self.target(at)
                    && self.cuts.get(to) != Some(&true)
                    && !(at + 1..piece.end).contains(&to)
                {
                    return refuse(at, "it jumps into the middle of a piece");
                }
            }
        }
        Ok(())
    }
}
