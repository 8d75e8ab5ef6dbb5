//! The items of a response, as blocks.

use serde::Deserialize;
use serde_json::Value;

use crate::event::{
    Block, BlockContent, BlockKind, BlockRef, ImageGeneration, LocalShellCall, Track,
    WebSearchAction,
};
use crate::protocol::TurnId;
use crate::protocol::rollout::Content;
use crate::source::citations::without_citations;

impl BlockKind {
    /// Whether it is a call that the service leaves to Codex.
    pub(super) fn is_run_by_codex(self) -> bool {
        matches!(
            self,
            Self::FunctionCall | Self::CustomToolCall | Self::ToolSearchCall | Self::LocalShellCall
        )
    }
}

pub(super) fn head(turn_id: TurnId, block_index: usize, item: &Value) -> Block {
    let text = |field| item[field].as_str().filter(|text| !text.is_empty());
    let kind = BlockKind::deserialize(&item["type"]).unwrap_or(BlockKind::Other);
    let built_in = text("type").and_then(|kind| kind.strip_suffix("_call"));
    Block {
        at: BlockRef { turn_id, block_index, item_id: text("id").map(Into::into) },
        kind,
        tool_name: text("name").or(built_in).map(Into::into),
        call_id: text("call_id").map(Into::into),
        message_phase: text("phase").map(Into::into),
        status: text("status").map(Into::into),
    }
}

/// The parts of each track of a reasoning item.
pub(super) fn tracks(item: &Value) -> [(Track, Vec<String>); 2] {
    [(Track::Summary, texts(&item["summary"])), (Track::Full, texts(&item["content"]))]
}

fn texts(parts: &Value) -> Vec<String> {
    let parts = Vec::<Content>::deserialize(parts).unwrap_or_default();
    parts.into_iter().filter_map(|part| part.text).collect()
}

pub(super) fn content(block: &Block, item: Value) -> BlockContent {
    let mut content = BlockContent::default();
    match block.kind {
        BlockKind::Message => {
            content.text = Some(without_citations(texts(&item["content"]).concat()))
        }
        BlockKind::Reasoning => {
            [content.reasoning_summary, content.reasoning_text] =
                tracks(&item).map(|(_, parts)| (!parts.is_empty()).then(|| parts.join("\n\n")));
        }
        BlockKind::FunctionCall | BlockKind::ToolSearchCall | BlockKind::CustomToolCall => {
            let is_free_form = block.kind == BlockKind::CustomToolCall;
            let arguments = &item[if is_free_form { "input" } else { "arguments" }];
            let json = arguments.as_str().map_or_else(|| arguments.to_string(), Into::into);
            match serde_json::from_str(&json) {
                Ok(parsed) => content.parsed_arguments = Some(parsed),
                Err(error) => content.parse_error = (!is_free_form).then(|| error.to_string()),
            }
            content.arguments_json = Some(json);
        }
        BlockKind::FunctionCallOutput | BlockKind::CustomToolCallOutput => {
            content.output = item.get("output").cloned()
        }
        BlockKind::ToolSearchOutput => content.output = item.get("tools").cloned(),
        BlockKind::WebSearchCall => {
            let mut action = WebSearchAction::deserialize(&item["action"]).unwrap_or_default();
            if !matches!(&*action.kind, "search" | "open_page" | "find_in_page") {
                action.kind = "other".into();
            }
            content.web_search_action = Some(action);
        }
        BlockKind::ImageGenerationCall => {
            content.image_generation = ImageGeneration::deserialize(&item).ok()
        }
        BlockKind::LocalShellCall => {
            let call = LocalShellCall::deserialize(&item["action"]).ok();
            content.local_shell_call =
                call.map(|call| LocalShellCall { status: block.status.clone(), ..call });
        }
        BlockKind::Compaction | BlockKind::GhostSnapshot | BlockKind::Other => {}
    }
    BlockContent { raw: item, ..content }
}
