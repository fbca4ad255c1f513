// All that differs between the series of PHP that cmake/php.cmake accepts.
#pragma once

#include <array>
#include <string_view>

#include "core/base/result.h"
#include "php/zend/api.h"

namespace velocity {

// Before any call into PHP. Every series names its library libphp.so, so the system may load
// another than the one whose structures this program knows.
Result<> check_php_series();

// In a new worker. Since 8.5 its heap gets a key of its own, which guards the lists of free blocks.
void init_after_fork();

// Since 8.3 PHP throws an Error when the C stack runs low. Each switch of Fiber sets the limit
// anew.
void lift_stack_limit();

// Fails since 8.5, which has no disable_classes.
Result<> disable_class(std::string_view name);

// Since 8.4 a generator of its own decides when old sessions are removed, and no request resets it.
void reseed_session_collection(long seed);

// Whether php-fpm's flush() sends the headers though no output has left PHP's buffers.
inline constexpr bool kFlushSendsHeaders = PHP_VERSION_ID >= 80400;

inline constexpr bool kDestructorsMaySwitchFibers = PHP_VERSION_ID >= 80400;

// How many random letters end the name of a temporary file: six in 8.2, and more in 8.4.
inline constexpr auto kTemporaryNameLetters = std::to_array<std::size_t>({6, 19});

// What the path of OPcache's lock file holds: a file in 8.2, and memory in 8.4.
inline constexpr auto kOpcacheLockNames =
    std::to_array<std::string_view>({"/.ZendSem.", "/memfd:opcache_lock"});

// Since 8.4 a driver may have a class of its own, and that has copies of PDO's methods.
inline constexpr auto kPdoConnectors = std::to_array<std::string_view>(
    {"pdo::__construct", "pdo::connect", "pdo\\sqlite::__construct", "pdo\\sqlite::connect"});

}  // namespace velocity
