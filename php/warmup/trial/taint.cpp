#include "php/warmup/trial/taint.h"

#include <Zend/zend_weakrefs.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "php/variables/cgi_variables.h"
#include "php/zend/frames.h"

extern "C" {
#include <ext/date/php_date.h>
}

namespace velocity::taint {
namespace {

using Judgement = std::optional<ImpureOperation>;

constexpr std::string_view kMark = "VELOCITY_TRIAL";
constexpr std::string_view kInputArrays = "_GET _POST _COOKIE _FILES _REQUEST _SESSION";
// A front controller's requests all have the same.
constexpr std::string_view kConstantVariables = "DOCUMENT_ROOT SCRIPT_FILENAME SCRIPT_NAME";

// These take a value's type or identity, or pass it on.
constexpr std::string_view kBlindBuiltins =
    "is_* gettype get_debug_type get_class get_parent_class class_* *_exists spl_object_* "
    "call_user_func* forward_static_call* array_push array_unshift Closure::* Weak*::* "
    "Reflection*::__construct Reflection*::newInstance* Reflection*::invoke*";
// These look through objects too.
constexpr std::string_view kDeepBuiltins =
    "*serialize json_encode var_export var_dump print_r http_build_query";

// clang-format off
#define VELOCITY_FETCHES(PREFIX) PREFIX##_R, PREFIX##_W, PREFIX##_RW, PREFIX##_IS, PREFIX##_UNSET, PREFIX##_FUNC_ARG
constexpr auto kVariableOpcodes = std::to_array<std::uint8_t>({
    VELOCITY_FETCHES(ZEND_FETCH), ZEND_ISSET_ISEMPTY_VAR, ZEND_UNSET_VAR});
constexpr auto kElementOpcodes = std::to_array<std::uint8_t>({
    VELOCITY_FETCHES(ZEND_FETCH_DIM), ZEND_FETCH_LIST_R, ZEND_FETCH_LIST_W,
    ZEND_ISSET_ISEMPTY_DIM_OBJ, ZEND_ASSIGN_DIM, ZEND_ASSIGN_DIM_OP});
constexpr auto kPropertyOpcodes = std::to_array<std::uint8_t>({
    VELOCITY_FETCHES(ZEND_FETCH_OBJ), ZEND_ISSET_ISEMPTY_PROP_OBJ, ZEND_ASSIGN_OBJ,
    ZEND_ASSIGN_OBJ_OP, ZEND_ASSIGN_OBJ_REF, ZEND_UNSET_OBJ, ZEND_PRE_INC_OBJ, ZEND_PRE_DEC_OBJ,
    ZEND_POST_INC_OBJ, ZEND_POST_DEC_OBJ, ZEND_CLONE});
// A request could repeat what a boot adds to $_SERVER, but not what it removes.
constexpr auto kWholeValueOpcodes = std::to_array<std::uint8_t>({
    ZEND_FE_RESET_R, ZEND_FE_RESET_RW, ZEND_COUNT, ZEND_CAST, ZEND_SEND_UNPACK, ZEND_SEND_ARRAY,
    ZEND_ADD_ARRAY_UNPACK, ZEND_YIELD_FROM, ZEND_UNSET_DIM});
constexpr auto kComparingOpcodes = std::to_array<std::uint8_t>({
    ZEND_IS_EQUAL, ZEND_IS_NOT_EQUAL, ZEND_IS_SMALLER, ZEND_IS_SMALLER_OR_EQUAL, ZEND_SPACESHIP,
    ZEND_CASE, ZEND_IS_IDENTICAL, ZEND_IS_NOT_IDENTICAL});
#undef VELOCITY_FETCHES
// clang-format on

struct Taint {
  Taint() { zend_hash_init(&objects, 0, nullptr, nullptr, true); }

  zend_string* mark = nullptr;  // Its count of references tells how many arrays have it.
  std::vector<std::string_view> marked_names;
  std::size_t request_variables_hash = 0;
  HashTable objects{};
  std::set<const zend_class_entry*> random_classes;
  std::vector<std::string> constants;
};

Taint& state() {
  static Taint taint;
  return taint;
}

bool is_among(std::span<const std::uint8_t> opcodes, const zend_op* opline) {
  return std::ranges::find(opcodes, opline->opcode) != opcodes.end();
}

zval* find_global(std::string_view name) {
  return zend_hash_str_find_ind(&EG(symbol_table), name.data(), name.size());
}

const zval* followed(const zval* value) {
  if (Z_TYPE_P(value) == IS_INDIRECT) value = Z_INDIRECT_P(value);
  return Z_ISREF_P(value) ? Z_REFVAL_P(value) : value;
}

const zval* operand(const zend_execute_data* frame, std::uint8_t type, znode_op node) {
  if (type == IS_UNUSED) return &EG(uninitialized_zval);
  return followed(type == IS_CONST ? RT_CONSTANT(frame->opline, node)
                                   : ZEND_CALL_VAR(frame, node.var));
}

std::string_view text_of(const zval* value) {
  return Z_TYPE_P(value) == IS_STRING ? view_of(Z_STR_P(value)) : "";
}

bool is_marked(const zval* value) {
  return Z_TYPE_P(value) == IS_ARRAY &&
         zend_hash_str_exists(Z_ARR_P(value), kMark.data(), kMark.size());
}

Judgement judge_object(const zval* value, std::string_view property = "") {
  if (Z_TYPE_P(value) != IS_OBJECT) return std::nullopt;
  const zval* kind =
      zend_hash_index_find(&state().objects, zend_object_to_weakref_key(Z_OBJ_P(value)));
  if (kind == nullptr && !state().random_classes.contains(Z_OBJCE_P(value))) return std::nullopt;
  return {{kind == nullptr ? Impurity::kRandom : static_cast<Impurity>(Z_LVAL_P(kind)),
           fmt::format("{}{}{}", ZSTR_VAL(Z_OBJCE_P(value)->name), property.empty() ? "" : "::$",
                       property)}};
}

// A date's time is in none of its properties.
Judgement judge_property(const zend_op* opline, const zval* object, const zval* name) {
  Judgement judged = judge_object(object, text_of(name));
  if (!judged) return judged;
  const zend_class_entry* type = Z_OBJCE_P(object);
  const bool is_blind = opline->opcode == ZEND_CLONE
                            ? state().random_classes.contains(type)
                            : instanceof_function(type, php_date_get_interface_ce());
  return is_blind ? std::nullopt : judged;
}

Judgement judge_whole(const zval* value) {
  if (is_marked(value)) return {{Impurity::kRequest, "all of $_SERVER or $_ENV"}};
  return judge_object(value);
}

Judgement judge_element(const zval* array, const zval* key) {
  if (!is_marked(array)) return std::nullopt;
  if (Z_TYPE_P(key) != IS_STRING) return judge_whole(array);
  const std::string name{text_of(key)};
  if (!may_come_from_request(name) ||
      (is_listed(name, kConstantVariables) && zend_hash_exists(Z_ARR_P(array), Z_STR_P(key)))) {
    return std::nullopt;
  }
  return {{is_request_time(name) ? Impurity::kClock : Impurity::kRequest,
           fmt::format("$_SERVER['{}']", name)}};
}

std::size_t hash_request_variables() {
  std::size_t sum = 0;
  for (const std::string_view array : state().marked_names) {
    const zval* variables = find_global(array);
    if (variables == nullptr || Z_TYPE_P(followed(variables)) != IS_ARRAY) continue;
    zend_string* name = nullptr;
    const zval* value = nullptr;
    ZEND_HASH_FOREACH_STR_KEY_VAL(Z_ARR_P(followed(variables)), name, value) {
      if (name == nullptr || !may_come_from_request(view_of(name))) continue;
      sum += zend_string_hash_val(name) ^ std::hash<std::string_view>{}(text_of(followed(value)));
    }
    ZEND_HASH_FOREACH_END();
  }
  return sum;
}

Judgement judge_contents(const zval* root, bool enters_objects) {
  std::vector<const zval*> pending{root};
  std::set<const void*> seen;
  while (!pending.empty()) {
    const zval* value = followed(pending.back());
    pending.pop_back();
    const bool is_object = Z_TYPE_P(value) == IS_OBJECT;
    if (is_object ? !enters_objects : Z_TYPE_P(value) != IS_ARRAY) continue;
    if (!seen.insert(Z_PTR_P(value)).second) continue;
    if (Judgement judged = judge_whole(value)) return judged;
    const zval* member = nullptr;
    ZEND_HASH_FOREACH_VAL(is_object ? zend_std_get_properties(Z_OBJ_P(value)) : Z_ARR_P(value),
                          member) {
      pending.push_back(member);
    }
    ZEND_HASH_FOREACH_END();
  }
  return std::nullopt;
}

// An object is still itself in the next request, and an array still differs from null or [].
Judgement judge_comparison(const zend_op* opline, const zval* left, const zval* right) {
  if (Z_TYPE_P(left) != Z_TYPE_P(right)) return std::nullopt;
  if (Z_TYPE_P(left) == IS_OBJECT &&
      (opline->opcode == ZEND_IS_IDENTICAL || opline->opcode == ZEND_IS_NOT_IDENTICAL)) {
    return std::nullopt;
  }
  Judgement judged = judge_whole(left);
  return judged ? judged : judge_whole(right);
}

}  // namespace

void mark_superglobals() {
  Taint& taint = state();
  taint.mark = zend_string_init(kMark.data(), kMark.size(), false);
  taint.marked_names = {"_SERVER"};
  // Only then does it have the request's variables.
  if (std::strpbrk(PG(variables_order), "Ee") != nullptr) taint.marked_names.emplace_back("_ENV");
  for (const std::string_view name : taint.marked_names) {
    zval* array = find_global(name);
    ZVAL_DEREF(array);
    SEPARATE_ARRAY(array);
    add_assoc_str_ex(array, kMark.data(), kMark.size(), zend_string_copy(taint.mark));
  }
  taint.request_variables_hash = hash_request_variables();
}

void unmark_superglobals() {
  for (const std::string_view name : std::exchange(state().marked_names, {})) {
    zval* array = find_global(name);
    ZVAL_DEREF(array);
    SEPARATE_ARRAY(array);
    zend_hash_str_del(Z_ARR_P(array), kMark.data(), kMark.size());
  }
}

bool has_copies() {
  const Taint& taint = state();
  const auto is_shared = [](std::string_view name) {
    const zval* value = find_global(name);
    return value == nullptr || !is_marked(followed(value)) || Z_REFCOUNT_P(value) > 1 ||
           Z_REFCOUNT_P(followed(value)) > 1;
  };
  return !taint.marked_names.empty() && (GC_REFCOUNT(taint.mark) > taint.marked_names.size() + 1 ||
                                         std::ranges::any_of(taint.marked_names, is_shared));
}

bool is_altered() {
  return !state().marked_names.empty() &&
         hash_request_variables() != state().request_variables_hash;
}

void add_object(zend_object* object, Impurity kind) {
  zval value;
  ZVAL_LONG(&value, static_cast<zend_long>(kind));
  zend_weakrefs_hash_add(&state().objects, object, &value);
}

void add_clones(const zend_object* object) { state().random_classes.insert(object->ce); }

void add_constant(std::string name) { state().constants.push_back(std::move(name)); }

void mark_constants() {
  for (const std::string& name : state().constants) {
    auto* constant = static_cast<zend_constant*>(
        zend_hash_str_find_ptr(EG(zend_constants), name.data(), name.size()));
    if (constant != nullptr) ZEND_CONSTANT_SET_FLAGS(constant, CONST_DEPRECATED, PHP_USER_CONSTANT);
  }
}

Judgement judge_diagnostic(std::string_view message) {
  for (const std::string& name : state().constants) {
    if (message.starts_with("Constant ") && message.ends_with(name + " is deprecated"))
      return {{Impurity::kClock, name}};
  }
  return std::nullopt;
}

std::span<const std::uint8_t> reading_opcodes() {
  static const std::vector<std::uint8_t> all = [] {
    std::vector<std::uint8_t> opcodes{ZEND_FETCH_GLOBALS, ZEND_ARRAY_KEY_EXISTS};
    for (const auto group : std::initializer_list<std::span<const std::uint8_t>>{
             kVariableOpcodes, kElementOpcodes, kPropertyOpcodes, kWholeValueOpcodes,
             kComparingOpcodes}) {
      opcodes.insert(opcodes.end(), group.begin(), group.end());
    }
#ifdef ZEND_EXIT
    opcodes.push_back(ZEND_EXIT);
#endif
    return opcodes;
  }();
  return all;
}

Judgement judge_opcode(zend_execute_data* frame) {
  const zend_op* opline = frame->opline;
  const zval* first = operand(frame, opline->op1_type, opline->op1);
  const zval* second = operand(frame, opline->op2_type, opline->op2);
  if (is_among(kPropertyOpcodes, opline)) {
    return judge_property(opline, opline->op1_type == IS_UNUSED ? &frame->This : first, second);
  }
  if (is_among(kElementOpcodes, opline)) return judge_element(first, second);
  if (is_among(kComparingOpcodes, opline)) return judge_comparison(opline, first, second);
  if (is_among(kWholeValueOpcodes, opline)) return judge_whole(first);
  if (is_among(kVariableOpcodes, opline)) {
    const std::string name{text_of(first)};
    if (!is_listed(name, kInputArrays)) return std::nullopt;
    return {{Impurity::kRequest, "$" + name}};
  }
  switch (opline->opcode) {
    case ZEND_ARRAY_KEY_EXISTS: return judge_element(second, first);
    case ZEND_FETCH_GLOBALS: return {{Impurity::kRequest, "$GLOBALS"}};
    default: return {{Impurity::kOutput, "exit"}};
  }
}

Judgement judge_arguments(const zend_execute_data* call) {
  if (Judgement judged = judge_object(&call->This)) return judged;
  const std::span<const zval> arguments{ZEND_CALL_ARG(call, 1), ZEND_CALL_NUM_ARGS(call)};
  if (is_named(*call->func, "array_key_exists") && arguments.size() == 2) {
    return judge_element(&arguments[1], arguments.data());
  }
  for (const zval& argument : arguments) {
    const zval* value = followed(&argument);
    if (Z_TYPE_P(value) != IS_ARRAY && Z_TYPE_P(value) != IS_OBJECT) continue;
    Judgement judged = judge_whole(value);
    if (!judged) {
      const bool is_deep = is_listed(name_of(*call->func), kDeepBuiltins);
      if (is_deep || has_copies()) judged = judge_contents(value, is_deep);
    }
    if (judged && !is_listed(name_of(*call->func), kBlindBuiltins)) return judged;
  }
  return std::nullopt;
}

bool fetches_marked(const zend_execute_data* frame) {
  const zend_op* opline = frame->opline;
  const auto& names = state().marked_names;
  return is_among(kVariableOpcodes, opline) &&
         std::ranges::find(names, text_of(operand(frame, opline->op1_type, opline->op1))) !=
             names.end();
}

}  // namespace velocity::taint
