//! Answering an audit on the page.

use hil_master_data::{RecordId, Result};
use hil_workbench::answers::AnswerFile;
use hil_workbench::audit::{self, Audit, update_report};
use serde_json::{Value, json};

use super::{Folder, Review};

impl Review {
    /// What the answers show so far, and the pairs that have none. `null` if no sample has been drawn.
    pub(super) fn audit(&self, folder: &Folder) -> Result<Value> {
        let Some((file, audit)) = self.read_audit(folder)? else { return Ok(json!({"audit": null})) };
        let open = file.rows.iter().filter(|row| file.answer(row).is_empty()).map(|row| file.pair(row));
        Ok(json!({"audit": {
            "drawn": audit.drawn, "answered": audit.answered, "is_current": audit.is_current,
            "findings": audit.findings(), "cannot_see": audit.blind_spot(), "open": open.collect::<Vec<_>>(),
        }}))
    }

    pub(super) fn draw_audit(&self, folder: &Folder, size: usize) -> Result<Value> {
        let drawn = audit::draw(&folder.path, size, folder.teaching().finished_links())?;
        self.report_audit(folder).map(|()| json!({"pairs": drawn.pairs, "earlier": drawn.earlier}))
    }

    pub(super) fn answer_audit(&self, folder: &Folder, pair: &[RecordId; 2], same: Option<bool>) -> Result<Value> {
        audit::answer(&folder.path, pair, same)?;
        self.report_audit(folder).map(|()| json!({}))
    }

    fn read_audit(&self, folder: &Folder) -> Result<Option<(AnswerFile, Audit)>> {
        let path = folder.path.join(audit::FILE);
        let Some(file) = path.exists().then(|| AnswerFile::read(path)).transpose()? else { return Ok(None) };
        let audit = Audit::read(&file, self.tables()?.clusters.fingerprint())?;
        Ok(Some((file, audit)))
    }

    fn report_audit(&self, folder: &Folder) -> Result<()> {
        let (audit, path) = (self.read_audit(folder)?, folder.path.join(hil_runner::ResultFolder::REPORT));
        update_report(&path, audit.as_ref().map(|(_, audit)| audit)).map(drop)
    }
}
