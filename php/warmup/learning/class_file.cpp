#include "php/warmup/learning/class_file.h"

#include <span>

#include "core/base/text.h"

namespace velocity {
namespace {

// For a node that is neither a value nor a declaration. A child may be null.
std::span<zend_ast*> parts_of(zend_ast* node) {
  if (!zend_ast_is_list(node)) return {node->child, zend_ast_get_num_children(node)};
  zend_ast_list* list = zend_ast_get_list(node);
  return {list->child, list->children};
}

// Empty unless the node is a name or a string.
std::string_view text_of(zend_ast* node) {
  const bool is_text = node != nullptr && node->kind == ZEND_AST_ZVAL &&
                       Z_TYPE_P(zend_ast_get_zval(node)) == IS_STRING;
  return is_text ? view_of(zend_ast_get_str(node)) : "";
}

bool is_fixed(zend_ast* expression);

bool is_fixed_call(zend_ast* call, std::initializer_list<std::string_view> functions) {
  if (call->kind != ZEND_AST_CALL) return false;
  const auto is_called = std::bind_front(equals_ignoring_case, text_of(call->child[0]));
  return std::ranges::any_of(functions, is_called) && is_fixed(call->child[1]);
}

// Whether its value is the same wherever this PHP evaluates it, as with PHP_VERSION_ID < 80400.
bool is_fixed(zend_ast* expression) {
  switch (expression->kind) {
    case ZEND_AST_ZVAL:
    case ZEND_AST_MAGIC_CONST: return true;
    case ZEND_AST_CONST: {
      const std::string_view name = text_of(expression->child[0]);
      const auto* constant = reinterpret_cast<zend_constant*>(  // Its value is its first member.
          zend_get_constant_str(name.data(), name.size()));
      return constant != nullptr && (ZEND_CONSTANT_FLAGS(constant) & CONST_PERSISTENT) != 0;
    }
    case ZEND_AST_ARG_LIST:
    case ZEND_AST_CLASS_NAME:
    case ZEND_AST_UNARY_OP:
    case ZEND_AST_BINARY_OP:
    case ZEND_AST_GREATER:
    case ZEND_AST_GREATER_EQUAL:
    case ZEND_AST_AND:
    case ZEND_AST_OR: return std::ranges::all_of(parts_of(expression), is_fixed);
    default:
      return is_fixed_call(expression,
                           {"dirname", "extension_loaded", "phpversion", "version_compare"});
  }
}

// Symfony's files have lines such as class_exists(Foo::class), which tell opcache.preload of Foo.
bool only_autoloads(zend_ast* expression) {
  return is_fixed_call(expression,
                       {"class_exists", "interface_exists", "trait_exists", "enum_exists"});
}

bool only_throws(zend_ast* statement) {
  if (statement == nullptr) return true;
  if (statement->kind != ZEND_AST_STMT_LIST) return statement->kind == ZEND_AST_THROW;
  return std::ranges::all_of(parts_of(statement), only_throws);
}

// `if (!class_exists(Foo::class)) throw ...`, which stays quiet once Foo has been loaded.
bool is_dependency_check(zend_ast* statement) {
  const std::span<zend_ast*> branches = parts_of(statement);
  zend_ast* condition = branches.front()->child[0];
  return branches.size() == 1 && condition->kind == ZEND_AST_UNARY_OP &&
         condition->attr == ZEND_BOOL_NOT && only_autoloads(condition->child[0]) &&
         only_throws(branches.front()->child[1]);
}

class ClassFileCheck {
 public:
  ClassFileCheck(std::string_view path, std::string_view class_name)
      : path_{path}, class_name_{class_name} {}

  Result<> check(zend_ast* statement) {
    if (statement == nullptr || only_autoloads(statement)) return {};
    switch (statement->kind) {
      case ZEND_AST_USE:
      case ZEND_AST_GROUP_USE:
      case ZEND_AST_THROW:  // If that is reached, the class does not load.
        return {};
      case ZEND_AST_STMT_LIST:
        for (zend_ast* each : parts_of(statement)) {
          if (auto checked = check(each); !checked) return checked;
        }
        return {};
      case ZEND_AST_NAMESPACE:
        namespace_ = text_of(statement->child[0]);
        return check(statement->child[1]);
      case ZEND_AST_DECLARE: return check(statement->child[1]);
      case ZEND_AST_CLASS: return check_class(statement);
      case ZEND_AST_IF:
        return is_dependency_check(statement) ? Result<>{} : check_branches(statement);
      case ZEND_AST_INCLUDE_OR_EVAL: return check_include(statement);
      case ZEND_AST_FUNC_DECL: return refuse(statement, "declares a function");
      case ZEND_AST_ECHO: return refuse(statement, "prints output");
      default: return refuse(statement, "runs code");
    }
  }

 private:
  // A second class would exist in requests that could not have autoloaded it.
  Result<> check_class(zend_ast* declaration) const {
    const std::string name =
        fmt::format("{}{}{}", namespace_, namespace_.empty() ? "" : "\\",
                    view_of(reinterpret_cast<zend_ast_decl*>(declaration)->name));
    if (equals_ignoring_case(name, class_name_)) return {};
    return refuse(declaration, "also declares " + name);
  }

  Result<> check_branches(zend_ast* statement) {
    for (zend_ast* branch : parts_of(statement)) {
      zend_ast* condition = branch->child[0];
      if (condition != nullptr && !is_fixed(condition)) return refuse(condition, "runs code");
      const bool is_dead = condition != nullptr && condition->kind == ZEND_AST_CONST &&
                           equals_ignoring_case(text_of(condition->child[0]), "false");
      if (is_dead) continue;
      if (auto checked = check(branch->child[1]); !checked) return checked;
    }
    return {};
  }

  Result<> check_include(zend_ast* include) const {
    if (include->attr != ZEND_EVAL && is_fixed(include->child[0])) return {};
    return refuse(include, "runs code");
  }

  Result<> refuse(zend_ast* node, std::string_view what) const {
    return fail("{} in {}:{}", what, path_, zend_ast_get_lineno(node));
  }

  std::string_view path_;
  std::string_view class_name_;
  std::string_view namespace_;
};

}  // namespace

Result<> check_class_file(zend_ast* statements, std::string_view path,
                          std::string_view class_name) {
  return ClassFileCheck{path, class_name}.check(statements);
}

}  // namespace velocity
