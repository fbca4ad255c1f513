// Follows, in a trial, the values that a boot may hold but not look into: $_SERVER and $_ENV with
// their copies, whose keys decide, and objects that were made from the request or the clock.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "php/warmup/trial/operation.h"
#include "php/zend/api.h"

namespace velocity::taint {

// The mark is an element, so that it follows each copy.
void mark_superglobals();
void unmark_superglobals();
// Whether a copy is alive. A request could not bring that one up to date.
bool has_copies();
// Whether a variable that is the request's to set has been added or changed.
bool is_altered();

// Until it is freed. Looking into it then counts as `kind`.
void add_object(zend_object* object, Impurity kind);
// It may then be cloned, and all objects of its class count as random.
void add_clones(const zend_object* object);

// PHP reports each read of a deprecated constant, even in a constant expression. So the second
// call marks those of the first that way, once they are defined.
void add_constant(std::string name);
void mark_constants();
std::optional<ImpureOperation> judge_diagnostic(std::string_view message);

// The opcodes that judge_opcode() must see.
std::span<const std::uint8_t> reading_opcodes();

// Both come before the operation.
std::optional<ImpureOperation> judge_opcode(zend_execute_data* frame);
std::optional<ImpureOperation> judge_arguments(const zend_execute_data* call);

// Whether the frame's next opcode fetches one of the marked superglobals.
bool fetches_marked(const zend_execute_data* frame);

}  // namespace velocity::taint
