//! The vector instructions that are written by hand, since they reach other lanes or registers.

use super::operand::{FIRST_VGPR, scalar_destination};
use super::vector::Fields;
use super::{Decoded, Decoder, lacking};
use crate::isa::instruction::{
    CrossLane, Element, LaneRule, Matrix, Operation, Part, Pattern, Source,
};
use crate::isa::{Kind, Opcode};

fn vector_register(field: u32) -> Decoded<u16> {
    match field.checked_sub(FIRST_VGPR) {
        Some(register) => Ok(register as u16),
        None => Err(format!("{field} is not a vector register")),
    }
}

impl Decoder {
    pub(super) fn special(
        &mut self,
        opcode: &Opcode,
        fields: &Fields,
    ) -> Decoded<Option<Operation>> {
        let name = opcode.name;
        if name == "V_NOP" {
            return Ok(None);
        }
        if self.size != self.fixed_size {
            return lacking("this instruction with DPP");
        }
        let to = fields.destination as u16;
        let from = self.source(fields.sources[0], Kind::B32)?;
        let mut source = |index: usize| self.source(fields.sources[index], Kind::B32);

        let other_row = if name.contains("X16") { 16 } else { 0 };
        let permute = |pattern, rule: u32| CrossLane::Permute {
            to,
            from,
            pattern,
            rule: LaneRule {
                fetch_inactive: rule & 1 != 0,
                zero_if_invalid: rule & 2 != 0,
            },
        };
        let relative = |indexed| CrossLane::Relative { to, from, indexed };
        let part = |bit: u32| match fields.high & bit {
            _ if name.ends_with("32") => Part::Whole,
            0 => Part::Low,
            _ => Part::High,
        };

        let operation = match name {
            "V_READFIRSTLANE_B32" => CrossLane::Read {
                to: scalar_destination(fields.destination)?,
                from,
                lane: Source::Absent,
            },
            "V_READLANE_B32" => CrossLane::Read {
                to: scalar_destination(fields.destination)?,
                from,
                lane: source(1)?,
            },
            "V_WRITELANE_B32" => {
                let lane = source(1)?;
                CrossLane::Write { to, from, lane }
            }
            "V_PERMLANE16_B32" | "V_PERMLANEX16_B32" => {
                let selectors = [source(1)?, source(2)?];
                let pattern = Pattern::Selected {
                    selectors,
                    other_row,
                };
                permute(pattern, fields.high)
            }
            "V_PERMLANE16_VAR_B32" | "V_PERMLANEX16_VAR_B32" => {
                let selectors = source(1)?;
                let pattern = Pattern::Variable {
                    selectors,
                    other_row,
                };
                permute(pattern, fields.high)
            }
            "V_PERMLANE64_B32" => permute(Pattern::OtherHalf, 1),
            "V_SWAP_B32" | "V_SWAP_B16" => {
                let other = vector_register(fields.sources[0])?;
                CrossLane::Swap([(to, part(8)), (other, part(1))])
            }
            "V_MOVRELD_B32" => relative([true, false]),
            "V_MOVRELS_B32" => relative([false, true]),
            "V_MOVRELSD_B32" => relative([true, true]),
            _ => return lacking("this instruction"),
        };
        Ok(Some(Operation::CrossLane(operation)))
    }

    /// The name says all, as in `V_WMMA_F32_16X16X16_F16`.
    pub(super) fn matrix(
        &mut self,
        opcode: &Opcode,
        fields: &Fields,
        negate_high: u32,
    ) -> Decoded<Operation> {
        let element = |name: &str| match name {
            "F32" => Ok((Element::F32, Kind::F32)),
            "F16" => Ok((Element::F16, Kind::F16)),
            "BF16" => Ok((Element::Bf16, Kind::Bf16)),
            "I32" => Ok((Element::I32, Kind::B32)),
            "IU8" => Ok((Element::Byte, Kind::B32)),
            "IU4" => Ok((Element::Nibble, Kind::B32)),
            _ => lacking("this instruction"),
        };
        let ["V", "WMMA", output, shape, input] = opcode.name.split('_').collect::<Vec<_>>()[..]
        else {
            return lacking("this instruction");
        };
        let (output, kind) = element(output)?;

        let mut c = self.source(fields.sources[2], kind)?;
        if let Source::Constant(value) = &mut c
            && kind.is_half()
        {
            *value = (*value & 0xffff) * 0x1_0001;
        }
        Ok(Operation::Matrix(Matrix {
            d: fields.destination as u16,
            a: vector_register(fields.sources[0])?,
            b: vector_register(fields.sources[1])?,
            c,
            input: element(input)?.0,
            output,
            depth: if shape.ends_with("X32") { 32 } else { 16 },
            compact: self.is_rdna4(),
            part: [Part::Low, Part::High][fields.high as usize >> 2 & 1],
            negate: fields.negate,
            negate_high,
            clamp: fields.clamp,
        }))
    }
}
