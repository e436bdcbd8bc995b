//! Finds what a released document has and today's lacks. Today's may always have more.

use std::mem::discriminant;

use serde_json::{Value, json};

pub const TRIALS: &[(&str, fn())] = &[
    ("each_kind_of_loss_is_found", each_kind_of_loss_is_found),
    ("additions_are_no_loss", additions_are_no_loss),
];

/// What has to survive beside the keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// Each value keeps its JSON type. A released `null` says nothing about the type.
    Types,
    /// Each value stays the same, and so does the order of each list.
    Values,
}

#[track_caller]
pub fn assert_keeps(keep: Keep, released: &Value, today: &Value) {
    let losses = losses(keep, "", released, today);
    assert!(
        losses.is_empty(),
        "since the release:\n{}",
        losses.join("\n")
    );
}

fn losses(keep: Keep, place: &str, released: &Value, today: &Value) -> Vec<String> {
    let mut found = Vec::new();
    match (released, today) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                let place = format!("{place}/{key}");
                match new.get(key) {
                    Some(new) => found.extend(losses(keep, &place, old, new)),
                    None => found.push(format!("{place} is gone")),
                }
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            for (index, old) in old.iter().enumerate() {
                let place = format!("{place}/{index}");
                let compare = |new| losses(keep, &place, old, new);
                let of_counterpart = match keep {
                    Keep::Values => new.get(index).map(compare),
                    Keep::Types => new.iter().map(compare).min_by_key(Vec::len),
                };
                found.extend(of_counterpart.unwrap_or_else(|| vec![format!("{place} is gone")]));
            }
        }
        _ => {
            let is_kept = match keep {
                Keep::Values => released == today,
                Keep::Types => released.is_null() || discriminant(released) == discriminant(today),
            };
            if !is_kept {
                found.push(format!("{place} was {released}, and is {today}"));
            }
        }
    }
    found
}

fn each_kind_of_loss_is_found() {
    let released = json!({ "cells": [{ "id": "a" }] });
    for (keep, today, loss) in [
        (Keep::Types, json!({}), "/cells is gone"),
        (Keep::Types, json!({ "cells": [] }), "/cells/0 is gone"),
        (
            Keep::Types,
            json!({ "cells": [{ "name": "a" }] }),
            "/cells/0/id is gone",
        ),
        (
            Keep::Types,
            json!({ "cells": [{ "id": 1 }] }),
            "/cells/0/id was \"a\", and is 1",
        ),
        (
            Keep::Types,
            json!({ "cells": [{ "id": null }] }),
            "/cells/0/id was \"a\", and is null",
        ),
        (
            Keep::Values,
            json!({ "cells": [{ "id": "b" }] }),
            "/cells/0/id was \"a\", and is \"b\"",
        ),
    ] {
        assert_eq!(losses(keep, "", &released, &today), [loss]);
    }
}

fn additions_are_no_loss() {
    let released = json!({ "cells": [{ "id": "a" }] });
    let today = json!({ "cells": [{ "id": "a", "new": 1 }, { "id": "b" }], "new": true });
    assert_keeps(Keep::Types, &released, &today);
    assert_keeps(Keep::Values, &released, &today);
}
