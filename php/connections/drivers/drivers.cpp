#include "php/connections/drivers/drivers.h"

#include <pthread.h>

#include "php/connections/drivers/libpq_hooks.h"
#include "php/connections/drivers/mysqlnd_hooks.h"
#include "php/connections/drivers/redis_hooks.h"

extern "C" {
#include <ext/pdo/php_pdo_driver.h>
}

namespace velocity {
namespace {

void on_stream_made(php_stream* stream, std::string_view transport, const char* persistent_id) {
  if (!claim_mysqlnd_stream(stream)) claim_redis_stream(stream, transport, persistent_id);
}

template <auto kStep>
void tell_pool() {
  if (keeping.pool != nullptr) (keeping.pool->*kStep)();
}

bool is_database_handle(zend_resource& handle) {
  if (handle.type == php_file_le_pstream()) {
    return is_redis_stream(static_cast<php_stream*>(handle.ptr));
  }
  const char* name = zend_rsrc_list_get_rsrc_type(&handle);
  const std::string_view type = name != nullptr ? name : "";
  if (type == "PDO persistent database") {
    const pdo_driver_t* driver = static_cast<pdo_dbh_t*>(handle.ptr)->driver;
    const std::string_view kind = driver != nullptr ? driver->driver_name : "";
    return kind == "mysql" || kind == "pgsql";
  }
  return type == "MySqli persistent connection" || type == "pgsql link persistent" ||
         type == "phpredis persistent connections pool";
}

}  // namespace

void hook_database_drivers(bool keeps_ordinary) {
  keeping.keeps_ordinary = keeps_ordinary;
  tls::ClientRecords::fetch_ciphers();
  kept_stream::watch_transports(on_stream_made);
  hook_mysqlnd();
  hook_libpq();
  ::pthread_atfork(nullptr, tell_pool<&ConnectionPool::on_fork_in_parent>,
                   tell_pool<&ConnectionPool::on_fork_in_child>);
}

void lend_connections_from(ConnectionPool* pool) { keeping.pool = pool; }

void return_persistent_connections() {
  forget_unfinished_mysqlnd_connect();
  if (zend_hash_num_elements(&EG(persistent_list)) == 0) return;
  zend_try {
    zend_hash_reverse_apply(&EG(persistent_list), [](zval* entry) {
      return is_database_handle(*Z_RES_P(entry)) ? ZEND_HASH_APPLY_REMOVE : ZEND_HASH_APPLY_KEEP;
    });
  }
  zend_end_try();
  forget_idle_mysqli_links();
}

}  // namespace velocity
