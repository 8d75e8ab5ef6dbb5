//! The class of a failed request, and how long to wait after it.

use std::sync::LazyLock;

use regex::Regex;

use crate::event::{ApiError, ApiErrorType};
use crate::protocol::responses::Failure;

pub(super) fn classify(Failure { classes, message, retry_after_ms, status }: Failure) -> ApiError {
    let error_type = classes.iter().find_map(|class| by_name(class)).unwrap_or(match status {
        Some(408 | 409 | 429 | 500..) => ApiErrorType::Retryable,
        Some(_) => ApiErrorType::InvalidRequest,
        None if classes.is_empty() && message.is_none() => ApiErrorType::Stream,
        None => ApiErrorType::Retryable,
    });
    let message = message.unwrap_or_else(|| match status {
        Some(status) => format!("the service answered with HTTP status {status}"),
        None => "the response failed, and the service gave no message".into(),
    });
    let retry_after_ms = retry_after_ms.or_else(|| delay_in(&message));
    ApiError { retry_after_ms, status, ..ApiError::new(error_type, message) }
}

fn by_name(class: &str) -> Option<ApiErrorType> {
    Some(match class {
        "context_length_exceeded" => ApiErrorType::ContextWindowExceeded,
        "insufficient_quota" | "usage_limit_reached" | "credit_balance_exhausted" => {
            ApiErrorType::QuotaExceeded
        }
        _ if class.ends_with("spend_limit_exceeded") => ApiErrorType::QuotaExceeded,
        "usage_not_included" => ApiErrorType::UsageNotIncluded,
        "server_is_overloaded" | "slow_down" => ApiErrorType::ServerOverloaded,
        "rate_limit_exceeded" => ApiErrorType::Retryable,
        "invalid_prompt" | "invalid_request_error" => ApiErrorType::InvalidRequest,
        _ if class.contains("_policy") => ApiErrorType::InvalidRequest,
        _ => return None,
    })
}

/// Reads `try again in 1.5s`, `in 1m30s`, `in 20ms` or `in 35 seconds`.
fn delay_in(message: &str) -> Option<u64> {
    static DELAY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)try again in\s*((?:\d+(?:\.\d+)?\s*[a-z]+)+)").expect("a valid pattern")
    });
    let delay: jiff::SignedDuration = DELAY.captures(message)?[1].parse().ok()?;
    delay.as_millis().try_into().ok()
}
