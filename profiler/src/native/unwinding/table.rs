//! What a module's unwind table covers, whichever kind it is.

use super::module::Module;

impl Module {
    /// The section that covers this function, or `none`.
    pub fn table_of(&self, function: &str) -> Option<&'static str> {
        let (_, code) = self.functions().find(|(name, _)| *name == function)?;
        Some(match self.start_in_table(code.start) {
            None => "none",
            Some(_) if self.is_pe => ".pdata",
            Some(_) => ".eh_frame",
        })
    }

    /// The start of the function that the table has at this address.
    pub(super) fn start_in_table(&self, address: u64) -> Option<u64> {
        if self.is_pe {
            self.pe_part(address).map(|(start, _)| start)
        } else {
            self.eh_frame_entry(address).map(|entry| entry.start())
        }
    }
}
