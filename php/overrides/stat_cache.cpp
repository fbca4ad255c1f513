#include "php/overrides/stat_cache.h"

#include "php/request/request.h"
#include "php/zend/intercept.h"
#include "php/zend/series.h"
// After PHP's own headers.
extern "C" {
#include <ext/standard/php_filestat.h>
}

namespace velocity {
namespace {

using Question = FileFacts::Question;

// What changes files, or starts to, other than by opening a stream.
constexpr auto kWriters = std::to_array<std::string_view>(
    {// Files.
     "chgrp", "chmod", "chown", "error_log", "lchgrp", "lchown", "link", "mkdir",
     "move_uploaded_file", "posix_mk*", "rename", "rmdir", "socket_bind", "stream_socket_server",
     "symlink", "tempnam", "tmpfile", "touch", "unlink",
     // Programs.
     "exec", "mail", "mb_send_mail", "passthru", "pcntl_fork", "pcntl_wait*", "popen", "proc_open",
     "shell_exec", "system",
     // Libraries that open files by themselves.
     "bzopen", "dba_open", "dba_popen", "ffi::cdef", "ffi::load", "ffi::scope", "imagegd*",
     "imagexbm", "imagick::write*", "openssl_cms_*", "openssl_csr_export_to_file",
     "openssl_pkcs12_export_to_file", "openssl_pkcs7_*", "openssl_pkey_export_to_file",
     "openssl_x509_export_to_file", "phar::extractto", "phar::unlinkarchive", "phardata::extractto",
     "readline_write_history", "sqlite3::__construct", "sqlite3::open",
     "xsltprocessor::setprofiling", "ziparchive::open"});

// PHP keeps its last answer to these, whatever has been written since.
constexpr auto kStatReaders = std::to_array<std::string_view>(
    {"fileatime", "filectime", "filegroup", "fileinode", "filemtime", "fileowner", "fileperms",
     "filesize", "filetype", "is_dir", "is_file", "is_link", "lstat", "stat", "splfileinfo::get*",
     "splfileinfo::is*"});

constexpr zend_ulong kCurlCookieJar = 10082;  // CURLOPT_COOKIEJAR

const php_stream_wrapper_ops* php_file_operations = nullptr;

void note_writing() {
  Request* request = current_request();
  if (request == nullptr) return;
  request->may_write_files = true;
  request->worker.file_facts.forget();
}

// Null when the answer must come from the kernel. A relative path depends on the directory, and
// PHP writes uploads, sessions and its log without a script's call.
FileFacts* facts_about(std::string_view path) {
  Request* request = current_request();
  if (request == nullptr || request->may_write_files || !path.starts_with('/') ||
      SG(rfc1867_uploaded_files) != nullptr || path.find("/sess_") != std::string_view::npos ||
      (PG(error_log) != nullptr && path == PG(error_log))) {
    return nullptr;
  }
  return &request->worker.file_facts;
}

bool is_within_basedir(const char* path) { return php_check_open_basedir_ex(path, 0) == 0; }

php_stream* open_plain_file(php_stream_wrapper* wrapper, const char* path, const char* mode,
                            int options, zend_string** opened_path,
                            php_stream_context* context STREAMS_DC) {
  if (mode[0] != 'r' || std::strchr(mode, '+') != nullptr) note_writing();
  return php_file_operations->stream_opener(wrapper, path, mode, options, opened_path,
                                            context STREAMS_REL_CC);
}

int stat_plain_file(php_stream_wrapper* wrapper, const char* path, int flags,
                    php_stream_statbuf* result, php_stream_context* context) {
  FileFacts* facts = facts_about(path);
  // PHP's stat functions set this flag, having checked open_basedir. Its inner workings do not.
  if (facts == nullptr || (flags & PHP_STREAM_URL_STAT_IGNORE_OPEN_BASEDIR) == 0) {
    return php_file_operations->url_stat(wrapper, path, flags, result, context);
  }
  const bool of_link = (flags & PHP_STREAM_URL_STAT_LINK) != 0;
  const auto answer = facts->answer(of_link ? Question::kLinkStat : Question::kStat, path, [&] {
    FileFacts::Answer fresh;
    fresh.yes = (of_link ? ::lstat(path, &fresh.status) : ::stat(path, &fresh.status)) == 0;
    return fresh;
  });
  result->sb = answer.status;
  return answer.yes ? 0 : -1;
}

// PHP answers these by access(), past the wrapper.
template <Question kQuestion, int kMode>
void check_access(INTERNAL_FUNCTION_PARAMETERS) {
  const zval* given = ZEND_NUM_ARGS() == 1 ? argument(execute_data, 1) : nullptr;
  const bool is_path =
      given != nullptr && Z_TYPE_P(given) == IS_STRING && !CHECK_ZVAL_NULL_PATH(given);
  const char* path = is_path ? Z_STRVAL_P(given) : "";
  FileFacts* facts = facts_about(path);
  if (facts == nullptr || !is_within_basedir(path) ||
      php_stream_locate_url_wrapper(path, nullptr, 0) != &php_plain_files_wrapper) {
    return call_intercepted(execute_data, return_value);
  }
  const auto ask = [&] { return FileFacts::Answer{.yes = ::access(path, kMode) == 0}; };
  RETURN_BOOL(facts->answer(kQuestion, path, ask).yes);
}

void read_stat(INTERNAL_FUNCTION_PARAMETERS) {
  const Request* request = current_request();
  if (request != nullptr && request->may_write_files) php_clear_stat_cache(false, nullptr, 0);
  call_intercepted(execute_data, return_value);
}

void clear_stat_cache(INTERNAL_FUNCTION_PARAMETERS) {
  if (Request* request = current_request()) request->worker.file_facts.forget();
  call_intercepted(execute_data, return_value);
}

void write_files(INTERNAL_FUNCTION_PARAMETERS) {
  note_writing();
  call_intercepted(execute_data, return_value);
}

void connect_database(INTERNAL_FUNCTION_PARAMETERS) {
  const zval* given = argument(execute_data, 1);
  const std::string_view source =
      given != nullptr && Z_TYPE_P(given) == IS_STRING ? view_of(Z_STR_P(given)) : "";
  if (!source.starts_with("mysql:") && !source.starts_with("pgsql:")) note_writing();
  call_intercepted(execute_data, return_value);
}

void set_curl_options(INTERNAL_FUNCTION_PARAMETERS) {
  const zval* given = argument(execute_data, 2);
  if (given != nullptr && (Z_TYPE_P(given) == IS_ARRAY
                               ? zend_hash_index_exists(Z_ARRVAL_P(given), kCurlCookieJar)
                               : Z_TYPE_P(given) == IS_LONG && Z_LVAL_P(given) == kCurlCookieJar)) {
    note_writing();
  }
  call_intercepted(execute_data, return_value);
}

}  // namespace

void install_stat_cache() {
  static php_stream_wrapper_ops operations = *php_plain_files_wrapper.wops;
  operations.stream_opener = open_plain_file;
  operations.url_stat = stat_plain_file;
  php_file_operations = std::exchange(php_plain_files_wrapper.wops, &operations);

  intercept("file_exists", check_access<Question::kExists, F_OK>);
  intercept("is_readable", check_access<Question::kReadable, R_OK>);
  intercept("is_writ*", check_access<Question::kWritable, W_OK>);
  intercept("is_executable", check_access<Question::kRunnable, X_OK>);
  for (const std::string_view name : kStatReaders) intercept(name, read_stat);
  intercept("clearstatcache", clear_stat_cache);
  for (const std::string_view name : kWriters) intercept(name, write_files);
  for (const std::string_view name : kPdoConnectors) intercept(name, connect_database);
  intercept("curl_setopt*", set_curl_options);
}

}  // namespace velocity
