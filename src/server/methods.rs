//! The table of methods, from which both the dispatch and the schema are made.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::params::{CancelParams, Done, EventNotice, ResizeNotice, StepNotice, WriteNotice};
use super::rpc::Fault;
use super::{Call, execs, files, pages, sessions};

macro_rules! methods {
    ($(#[doc = $doc:literal] $name:literal => $handler:path,)*) => {
        /// Gives the result as JSON.
        pub(super) async fn dispatch(call: Call, method: &str, params: Value) -> Result<String, Fault> {
            match method {
                $($name => Box::pin(invoke($handler, call, params)).await,)*
                _ => Err(Fault::no_method(method)),
            }
        }

        fn describe_methods(schemas: &mut Schemas) -> Map<String, Value> {
            Map::from_iter([$(($name.into(), schemas.method($doc.trim(), $handler)),)*])
        }
    };
}

methods! {
    /// Starts Codex in a PTY of the server's.
    "session.start" => sessions::start,
    /// Opens a session whose Codex the client starts, and gives the command for that.
    "session.prepare" => sessions::prepare,
    /// Opens a bare session, for a Codex that the client has started any other way.
    "session.create" => sessions::create,
    /// Connects a prepared or bare session to the client's PTY.
    "session.attach" => sessions::attach,
    /// Gives the session more of that PTY's output.
    "session.output" => sessions::output,
    /// Says that the Codex in that PTY has exited.
    "session.exited" => sessions::exited,
    /// Plays a recording in a live session's place.
    "session.replay" => sessions::replay,
    /// Waits for a replay's end, and fails if the client's calls differed from the recorded ones.
    "session.replayed" => sessions::replayed,
    /// Waits until Codex takes prompts.
    "session.ready" => sessions::ready,
    /// Gives Codex a task once it is free, and responds when it has taken it.
    "session.prompt" => sessions::prompt,
    /// Waits for the end of one of the latest turns.
    "session.outcome" => sessions::outcome,
    /// Adds a message to the running turn.
    "session.steer" => sessions::steer,
    /// Puts a prompt in Codex's own queue.
    "session.queue" => sessions::queue,
    /// Runs a slash command.
    "session.slash" => sessions::slash,
    /// Ends the running turn.
    "session.interrupt" => sessions::interrupt,
    /// Takes one of a condition's actions.
    "session.answer" => sessions::answer,
    /// Writes to the PTY, with no safeguard.
    "session.write" => sessions::write,
    /// Resizes the PTY and the mirror.
    "session.resize" => sessions::resize,
    /// Gives the present state.
    "session.state" => sessions::state,
    /// Gives the screen.
    "session.screen" => sessions::screen,
    /// Chooses which events are sent from now on.
    "session.subscribe" => sessions::subscribe,
    /// Gives the selected events again from a `seq`, without the bulky ones.
    "session.events" => sessions::events,
    /// Gives the ids of the server's sessions.
    "session.list" => sessions::list,
    /// Ends a session, and responds after its last event.
    "session.stop" => sessions::stop,
    /// Starts one turn of `codex exec`. Each line of its output comes as an `exec.step`.
    "exec.start" => execs::start,
    /// Waits for a run's end, and responds after its last step.
    "exec.outcome" => execs::outcome,
    /// Ends a run.
    "exec.cancel" => execs::cancel,
    /// Reads a saved stream of `codex exec --json`.
    "exec.read" => execs::read,
    /// Lists past threads, newest first.
    "history.list" => files::list,
    /// Gives a page of a past thread's transcript.
    "history.read" => pages::read,
    /// Gives the events and the screen of a recording.
    "replay.read" => files::play,
    /// Says what a policy decides of a script.
    "policy.check" => files::check,
    /// Cancels a call. A prompt that has not been submitted yet is withdrawn.
    "$/cancelRequest" => cancel,
}

async fn cancel(call: Call, params: CancelParams) -> Result<Done, Fault> {
    call.server.cancel(&params.id);
    Ok(Done {})
}

async fn invoke<P: DeserializeOwned, R: Serialize, F: Future<Output = Result<R, Fault>>>(
    handler: fn(Call, P) -> F,
    call: Call,
    params: Value,
) -> Result<String, Fault> {
    if !params.is_object() {
        return Err(Fault::params("parameters are given by name, in an object"));
    }
    let params = serde_path_to_error::deserialize(params).map_err(Fault::params)?;
    let result = handler(call, params).await?;
    serde_json::to_string(&result).map_err(Fault::internal)
}

/// A type can have optional fields on its way in that it always has on its way out.
struct Schemas {
    inward: SchemaGenerator,
    outward: SchemaGenerator,
}

impl Schemas {
    fn method<P: JsonSchema, R: JsonSchema, F: Future<Output = Result<R, Fault>>>(
        &mut self,
        doc: &str,
        _: fn(Call, P) -> F,
    ) -> Value {
        let (params, result) =
            (self.inward.subschema_for::<P>(), self.outward.subschema_for::<R>());
        let mut method =
            object([("params".into(), params.into()), ("result".into(), result.into())]);
        method["description"] = doc.into();
        method
    }
}

fn object(properties: impl IntoIterator<Item = (String, Value)>) -> Value {
    let properties = Map::from_iter(properties);
    json!({"type": "object", "required": properties.keys().collect::<Vec<_>>(), "properties": properties, "additionalProperties": false})
}

/// The JSON Schema of the protocol: each method's `params` and `result` under `methods`, and each
/// notification's parameters under `notifications`.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07();
    let mut schemas = Schemas {
        inward: settings.clone().for_deserialize().into_generator(),
        outward: settings.for_serialize().into_generator(),
    };
    let methods = describe_methods(&mut schemas);
    let Schemas { mut inward, mut outward } = schemas;
    let notifications = [
        ("event", outward.subschema_for::<EventNotice>()),
        ("exec.step", outward.subschema_for::<StepNotice>()),
        ("pty.write", outward.subschema_for::<WriteNotice>()),
        ("pty.resize", outward.subschema_for::<ResizeNotice>()),
    ];
    let notifications = object(notifications.map(|(name, schema)| (name.into(), schema.into())));
    let mut schema =
        object([("methods".into(), object(methods)), ("notifications".into(), notifications)]);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "Protocol".into();
    schema["definitions"] =
        inward.take_definitions(true).into_iter().chain(outward.take_definitions(true)).collect();
    schema
}
