//! Ballista's scheduler, with our plan node.

use std::net::SocketAddr;
use std::sync::Arc;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::{create_scheduler, start_grpc_service_with_listener};
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use hil_lang::Diagnostic;

use crate::codec::Codec;
use crate::server::{host, listen, machine_name, serve, stopped};

/// An executor is taken for lost after so many seconds of silence. A busy one speaks every five.
const LOST_AFTER_SECONDS: u64 = 15;

/// Runs until the process ends. `tell` gets where it listens, and then any warnings.
pub fn serve_scheduler(address: SocketAddr, tell: fn(&str)) -> Result<(), Vec<Diagnostic>> {
    serve(tell, async {
        let (listener, port) = listen(address)?;
        let config = SchedulerConfig {
            bind_port: port,
            external_host: host(address.ip()).unwrap_or_else(machine_name),
            // When it pushes tasks, it never gets back the slots of those that a lost executor has made it cancel.
            scheduling_policy: TaskSchedulingPolicy::PullStaged,
            executor_timeout_seconds: LOST_AFTER_SECONDS,
            expire_dead_executor_interval_seconds: 1,
            // Once a job is done, its results are in the work folder.
            finished_job_data_clean_up_interval_seconds: 1,
            finished_job_state_clean_up_interval_seconds: 600,
            override_physical_codec: Some(Arc::new(Codec::default())),
            ..SchedulerConfig::default()
        };
        let (cluster, url) =
            (BallistaCluster::new_from_config(&config).await.map_err(stopped)?, config.scheduler_endpoint());
        let scheduler =
            create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, Arc::new(config)).await.map_err(stopped)?;
        tell(&format!("the scheduler is at df://{url}"));
        start_grpc_service_with_listener(listener, scheduler).await.map_err(stopped)
    })
}
