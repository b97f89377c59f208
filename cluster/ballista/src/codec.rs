//! Our plan node as bytes, beside Ballista's own.

use std::sync::Arc;

use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};

use crate::node::{Post, StageExec};
use crate::{VERSION, VERSION_MARK, marked};

/// No message of Ballista's starts so: there is no field 0.
const OURS: &[u8] = b"\0hil";

#[derive(Debug, Default)]
pub(crate) struct Codec {
    ballista: BallistaPhysicalExtensionCodec,
    post: Option<Arc<Post>>,
}

impl Codec {
    pub fn of_executor(post: Arc<Post>) -> Self {
        Self { post: Some(post), ..Self::default() }
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (Some(order), [input]) = (bytes.strip_prefix(OURS), inputs) else {
            return self.ballista.try_decode(bytes, inputs, context, converter);
        };
        // A refusal is the one answer that a scheduler gives with no executor.
        let order = serde_json::from_slice(order)
            .map_err(|_| DataFusionError::Plan(marked(VERSION_MARK, VERSION.as_bytes())))?;
        Ok(Arc::new(StageExec::new(Some(order), self.post.clone(), input.clone())))
    }

    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(stage) = node.downcast_ref::<StageExec>() else {
            return self.ballista.try_encode(node, bytes, converter);
        };
        bytes.extend(OURS);
        serde_json::to_writer(bytes, &stage.order).map_err(|cause| DataFusionError::External(cause.into()))
    }
}
