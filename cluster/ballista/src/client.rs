//! The driver's connection to a scheduler.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::config::{
    BALLISTA_JOB_NAME, BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK, BALLISTA_SHUFFLE_SORT_BASED_BATCH_SIZE,
};
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::execute_query_result::Result as Submitted;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{CancelJobParams, ExecuteQueryParams, GetJobStatusParams, KeyValuePair};
use ballista_core::version::BALLISTA_VERSION_HEADER;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::AsExecutionPlan;
use datafusion_proto::protobuf::PhysicalPlanNode;
use hil_cluster::{Scheduler, StageName};
use hil_columns::Memory;
use hil_lang::Diagnostic;
use hil_runner::cluster::DEFAULT_PORT;
use hil_storage::Provisional;
use hil_transform::failure::{Failure, Result, fail};
use tokio::runtime::{Builder, Runtime};
use tonic::codegen::{Service, http};
use tonic::transport::{Channel, Endpoint};

use crate::codec::Codec;
use crate::node::{self, StageExec};
use crate::{VERSION, VERSION_MARK, check_version, failure_in, unmarked};

/// How long a scheduler may take to answer at first, and later; and as long, to have an executor.
const FIRST_PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(60);

/// A job is asked after more and more seldom, within these.
const PAUSES: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(500)];

#[derive(Clone)]
pub(crate) struct Client {
    host: String,
    port: u16,
    pub(crate) channel: Channel,
    runtime: Arc<Background>,
}

/// A runtime that may be dropped on any thread.
struct Background(Option<Runtime>);

impl Drop for Background {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let cause = std::iter::successors(Some(error), |cause| cause.source()).last().unwrap_or(error);
    let text = cause
        .downcast_ref::<tonic::Status>()
        .map_or_else(|| cause.to_string(), |status| format!("{} {}", status.code(), status.message()));
    text.split(" (os error").next().unwrap_or_default().trim().to_lowercase()
}

impl Client {
    /// Does not yet reach it.
    pub(crate) fn new(url: &str) -> Result<Self> {
        let wrong =
            || Diagnostic::error(format!("'{url}' is not the URL of a scheduler")).hint("write `df://HOST:PORT`");
        let address = url.strip_prefix("df://").map(|rest| rest.trim_end_matches('/')).ok_or_else(wrong)?;
        let address: http::uri::Authority = address.parse().map_err(|_| wrong())?;
        let (host, port) = (address.host().to_owned(), address.port_u16().unwrap_or(DEFAULT_PORT));
        if host.is_empty() || ![host.clone(), format!("{host}:{port}")].contains(&address.to_string()) {
            return fail(wrong());
        }
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().map_err(Failure::internal)?;
        let endpoint = Endpoint::from_shared(format!("http://{host}:{port}")).map_err(|_| wrong())?;
        let entered = runtime.enter();
        let channel = endpoint.connect_timeout(PATIENCE).timeout(PATIENCE).connect_lazy();
        drop(entered);
        Ok(Self { host, port, channel, runtime: Arc::new(Background(Some(runtime))) })
    }

    pub fn connect(url: &str) -> Result<Self> {
        let (client, started) = (Self::new(url)?, Instant::now());
        client.check_version(&client.greet()?)?;
        while !client.has_executors()? {
            client.bear(started, FIRST_PATIENCE, "has no executor")?;
            std::thread::sleep(PAUSES[1]);
        }
        Ok(client)
    }

    fn name(&self) -> String {
        format!("the scheduler df://{}:{}", self.host, self.port)
    }

    /// Any thread may wait, even one of another runtime.
    fn ask<T: Send + 'static, E: std::error::Error + Send + 'static>(
        &self,
        patience: Duration,
        request: impl Future<Output = std::result::Result<T, E>> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = std::sync::mpsc::channel();
        self.runtime.0.as_ref().map(|runtime| runtime.spawn(async move { answer.send(request.await) }));
        let answer = answered.recv_timeout(patience).map_err(|_| format!("no answer in {} s", patience.as_secs()));
        answer.and_then(|answer| answer.map_err(|cause| root_cause(&cause))).map_err(|cause| {
            let unreachable = Diagnostic::error(format!("cannot reach {}: {cause}", self.name()));
            unreachable.hint("`hil cluster scheduler` starts one, and says where it listens").into()
        })
    }

    /// Gives the id of the job, or else why it is refused.
    fn submit(&self, plan: Arc<dyn ExecutionPlan>, patience: Duration) -> Result<std::result::Result<String, String>> {
        let mut bytes = Vec::new();
        PhysicalPlanNode::try_from_physical_plan(plan, &Codec::default())
            .map_err(Failure::internal)?
            .try_encode(&mut bytes)
            .map_err(Failure::internal)?;
        // Each row of a shuffle is a packet of many.
        let settings = [
            (BALLISTA_JOB_NAME, "hil"),
            (BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK, "1"),
            (BALLISTA_SHUFFLE_SORT_BASED_BATCH_SIZE, "1"),
        ];
        let settings = settings.map(|(key, value)| KeyValuePair { key: key.to_owned(), value: Some(value.to_owned()) });
        let (query, session_id) = (Some(Query::PhysicalPlan(bytes)), "hil".to_owned());
        let mut request = tonic::Request::new(ExecuteQueryParams {
            query,
            session_id,
            settings: settings.into(),
            ..Default::default()
        });
        request.metadata_mut().insert(
            BALLISTA_VERSION_HEADER,
            tonic::metadata::MetadataValue::from_static(ballista_core::BALLISTA_VERSION),
        );
        let mut scheduler = SchedulerGrpcClient::new(self.channel.clone());
        let submit = async move {
            match scheduler.execute_query(request).await.map(|answer| answer.into_inner().result) {
                Ok(Some(Submitted::Success(job))) => Ok(Ok(job.job_id)),
                Ok(refusal) => Ok(Err(format!("{refusal:?}"))),
                Err(status) if status.code() == tonic::Code::FailedPrecondition => Ok(Err(status.message().to_owned())),
                Err(status) => Err(status),
            }
        };
        self.ask(patience, submit)
    }

    /// Gives what it answers.
    pub(crate) fn greet(&self) -> Result<String> {
        let question = Arc::new(StageExec::new(None, None, node::seeds(1).map_err(Failure::internal)?));
        Ok(self.submit(question, FIRST_PATIENCE)?.err().unwrap_or_default())
    }

    pub(crate) fn check_version(&self, greeting: &str) -> Result<()> {
        let theirs = unmarked(VERSION_MARK, greeting).ok_or_else(|| {
            Diagnostic::error(format!("version mismatch: {} is not that of hil {VERSION}", self.name()))
                .hint(format!("it answers: {greeting:.300}"))
                .hint("start it with `hil cluster scheduler`, from the same build")
        })?;
        check_version(&self.name(), &String::from_utf8_lossy(&theirs), VERSION)
    }

    fn has_executors(&self) -> Result<bool> {
        let request = http::Request::get("/readyz").body(tonic::body::Body::empty()).map_err(Failure::internal)?;
        let mut channel = self.channel.clone();
        self.ask(PATIENCE, async move {
            std::future::poll_fn(|context| channel.poll_ready(context)).await?;
            channel.call(request).await.map(|answer| answer.status().is_success())
        })
    }

    /// Fails once `trouble` has lasted too long.
    fn bear(&self, since: Instant, patience: Duration, trouble: &str) -> Result<()> {
        let hint = format!("`hil cluster executor --scheduler df://{}:{}` starts an executor", self.host, self.port);
        if since.elapsed() < patience {
            Ok(())
        } else {
            fail(Diagnostic::error(format!("{} {trouble}", self.name())).hint(hint))
        }
    }

    fn status(&self, job_id: String) -> Result<Option<Status>> {
        let mut scheduler = SchedulerGrpcClient::new(self.channel.clone());
        let answer =
            self.ask(PATIENCE, async move { scheduler.get_job_status(GetJobStatusParams { job_id }).await })?;
        Ok(answer.into_inner().status.and_then(|job| job.status))
    }

    fn cancel(&self, job_id: String) {
        let mut scheduler = SchedulerGrpcClient::new(self.channel.clone());
        let _ = self.ask(Duration::from_secs(2), async move { scheduler.cancel_job(CancelJobParams { job_id }).await });
    }

    fn failure(&self, text: &str) -> Failure {
        failure_in(text).unwrap_or_else(|| {
            let failed = Diagnostic::error(format!("a job has failed on {}: {text:.600}", self.name()));
            let hint = "an executor's temporary folder, where it keeps shuffles, may be full; its log has more";
            if text.contains("IO error") { failed.hint(hint) } else { failed }.into()
        })
    }
}

impl Scheduler for Client {
    fn run(&self, stages: &[(StageName, usize)], memory: &Memory) -> Result<()> {
        // However this ends early, even by a signal, the job is cancelled.
        let (plan, mut running) = (node::plan(stages).map_err(Failure::internal)?, Provisional::default());
        let job = running.add_with(|| {
            let job = self.submit(plan, PATIENCE)?.map_err(|refusal| self.failure(&refusal))?;
            let (client, id) = (self.clone(), job.clone());
            Result::Ok((move || client.cancel(id), job))
        })?;
        let (started, mut last_well) = (Instant::now(), Instant::now());
        loop {
            std::thread::sleep((started.elapsed() / 16).clamp(PAUSES[0], PAUSES[1]));
            memory.proceed()?;
            match self.status(job.clone())? {
                Some(Status::Successful(_)) => return running.keep(|| Ok(())),
                Some(Status::Failed(job)) => return running.keep(|| Ok(())).and(Err(self.failure(&job.error))),
                _ if last_well.elapsed() < Duration::from_secs(1) => {}
                None => self.bear(last_well, PATIENCE, "has forgotten the job, as it does when it is restarted")?,
                Some(_) if self.has_executors()? => last_well = Instant::now(),
                Some(_) => self.bear(last_well, PATIENCE, "has lost all its executors")?,
            }
        }
    }
}
