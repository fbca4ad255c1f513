#include "php/warmup/learning/stateless_autoloader.h"

#include <Zend/zend_vm_opcodes.h>

#include <algorithm>
#include <span>

#include "php/zend/frames.h"

namespace velocity {
namespace {

constexpr std::string_view kLocalOpcodes =
    "NOP RECV RECV_INIT RETURN VERIFY_RETURN_TYPE FREE OP_DATA JMP* BOOL* IS_* TYPE_CHECK COALESCE "
    "ASSIGN ASSIGN_OP QM_ASSIGN CAST ADD SUB *CONCAT ROPE_* STRLEN FETCH_CONSTANT FE_* INIT_ARRAY "
    "ADD_ARRAY_ELEMENT ARRAY_KEY_EXISTS IN_ARRAY FETCH_DIM_R FETCH_DIM_IS FETCH_DIM_FUNC_ARG "
    "ISSET_ISEMPTY_CV ISSET_ISEMPTY_DIM_OBJ BIND_INIT_STATIC_OR_JMP CHECK_FUNC_ARG SEND_* DO_*";
// The warm-up watches the files that the last three look at.
constexpr std::string_view kPathFunctions =
    "array_key_exists basename dirname explode implode in_array ltrim preg_match preg_replace "
    "rtrim sprintf str_*_with str_contains str_replace strlen strncasecmp strncmp strpos strrpos "
    "strtolower strtr substr trim ucfirst file_exists is_file is_readable";

bool is_path_function(const zend_string* name) {
  return is_listed(std::string{view_of(name)}, kPathFunctions);
}

bool is_stateless_step(const zend_op& op) {
  // The name as written is followed by its forms in lower case.
  const auto calls_path_function = [&](int form) {
    return is_path_function(Z_STR_P(RT_CONSTANT(&op, op.op2) + form));
  };
  constexpr std::uint32_t kUseByReference = ZEND_BIND_EXPLICIT | ZEND_BIND_REF;
#ifdef ZEND_FLF_FUNC
  if (ZEND_OP_IS_FRAMELESS_ICALL(op.opcode)) {
    return is_path_function(ZEND_FLF_FUNC(&op)->common.function_name);
  }
#endif
  switch (op.opcode) {
    case ZEND_INIT_FCALL: return calls_path_function(0);
    case ZEND_INIT_FCALL_BY_NAME: return calls_path_function(1);
    case ZEND_INIT_NS_FCALL_BY_NAME: return calls_path_function(2);
    case ZEND_BIND_STATIC: return (op.extended_value & kUseByReference) != kUseByReference;
    case ZEND_INCLUDE_OR_EVAL: return op.extended_value != ZEND_EVAL;
    default:
      return is_listed(zend_get_opcode_name(op.opcode) + std::strlen("ZEND_"), kLocalOpcodes);
  }
}

// Other code can change an object or a reference, and reading an object may call its methods.
bool is_plain_value(const zval* value) {
  if (Z_TYPE_P(value) != IS_ARRAY) return Z_TYPE_P(value) <= IS_STRING;
  const zval* element = nullptr;
  ZEND_HASH_FOREACH_VAL(Z_ARRVAL_P(value), element) {
    if (!is_plain_value(element)) return false;
  }
  ZEND_HASH_FOREACH_END();
  return true;
}

// Its static variables, and those that a closure has captured.
bool keeps_plain_values(const zend_op_array& code) {
  if (code.static_variables == nullptr) return true;
  auto* variables = static_cast<HashTable*>(ZEND_MAP_PTR_GET(code.static_variables_ptr));
  zval* value = nullptr;
  ZEND_HASH_FOREACH_VAL(variables != nullptr ? variables : code.static_variables, value) {
    ZVAL_DEREF(value);
    if (!is_plain_value(value)) return false;
  }
  ZEND_HASH_FOREACH_END();
  return true;
}

}  // namespace

bool is_stateless_autoloader(const zend_function& function) {
  return function.type == ZEND_USER_FUNCTION && keeps_plain_values(function.op_array) &&
         std::ranges::all_of(std::span{function.op_array.opcodes, function.op_array.last},
                             is_stateless_step);
}

}  // namespace velocity
