//! Questions and answers in turn, on one stream. A call for each would cost an idle member a third more CPU.

use std::time::Duration;

use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Response, Status, Streaming};

use crate::CallError;
use crate::client::within;

pub struct Line<Q, A>(Option<(mpsc::Sender<Q>, Streaming<A>)>);

impl<Q, A> Default for Line<Q, A> {
    fn default() -> Self {
        Line(None)
    }
}

impl<Q, A> Line<Q, A> {
    /// A question that fails or is abandoned ends the stream, so a late answer is never taken for the next one's.
    pub(crate) async fn ask<F: Future<Output = Result<Response<Streaming<A>>, Status>>>(
        &mut self,
        question: Q,
        patience: Duration,
        open: impl FnOnce(ReceiverStream<Q>) -> F,
    ) -> Result<A, CallError> {
        let exchange = async {
            let ended = |_| Status::aborted("the stream has ended");
            let (questions, mut answers) = match self.0.take().filter(|(questions, _)| !questions.is_closed()) {
                Some((questions, answers)) => {
                    questions.try_send(question).map_err(ended)?;
                    (questions, answers)
                }
                None => {
                    let (questions, stream) = mpsc::channel(1);
                    questions.try_send(question).map_err(ended)?;
                    (questions, open(stream.into()).await?.into_inner())
                }
            };
            let answer = answers.message().await?.ok_or_else(|| Status::aborted("it ended the stream"))?;
            self.0 = Some((questions, answers));
            Ok(Response::new(answer))
        };
        within(patience, exchange).await
    }
}
