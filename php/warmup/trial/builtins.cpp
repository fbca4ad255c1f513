#include "php/warmup/trial/builtins.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/base/text.h"
#include "php/variables/cgi_variables.h"
#include "php/zend/frames.h"

namespace velocity {
namespace {

// These come first, so they are also the exceptions to the patterns and extensions below.
constexpr auto kImpureBuiltins = std::to_array<std::pair<Impurity, std::string_view>>({
    {Impurity::kRequest,
     "getenv getallheaders apache_request_headers filter_input* filter_has_var mb_http_input "
     "request_parse_body get_defined_vars is_uploaded_file connection_* session_* "
     "zlib_get_coding_type"},
    {Impurity::kClock,
     "time microtime hrtime gettimeofday date gmdate idate getdate localtime mktime gmmktime "
     "strtotime strftime gmstrftime date_create* DateTime::__construct "
     "DateTimeImmutable::__construct DateTime*::createFromFormat get_defined_constants "
     "Intl*Calendar::* intl*cal_* IntlDateFormatter::* datefmt_*"},
    {Impurity::kRandom,
     "rand srand mt_rand mt_srand lcg_value random_* Random\\* shuffle str_shuffle array_rand "
     "uniqid uuid_create password_hash openssl_random_pseudo_bytes"},
    {Impurity::kOutput,
     "header header_* headers_* http_response_code set*cookie ob_* output_* flush exit die "
     "fastcgi_finish_request"},
    {Impurity::kOutside,
     "Fiber::start Fiber::resume Fiber::throw get_resources mb_send_mail SplFileObject::fwrite "
     "SplFileObject::fputcsv "
     "SplFileObject::flock fprintf vfprintf"},
});

constexpr std::string_view kPureExtensions =
    "Core date pcre ctype filter hash iconv json mbstring Reflection SPL tokenizer bcmath intl "
    "libxml dom SimpleXML xml xmlreader igbinary uri";

// What these change in the process, such as a setting or a handler, is part of the warm state.
constexpr std::string_view kPureBuiltins =
    // Values.
    "is_* gettype get_debug_type settype *val serialize unserialize var_export var_dump print_r "
    "pack unpack version_compare call_user_func* forward_static_call* constant assert* "
    // Arrays.
    "array_* count sizeof *sort end prev next reset current pos key key_exists min max in_array "
    "extract compact range "
    // Text.
    "str_* strc* stri* strn* strp* strr* strs* strt* substr* *trim chop explode implode join "
    "*printf sscanf ucfirst lcfirst ucwords wordwrap chunk_split count_chars nl2br ord chr "
    "add*slashes quotemeta html* get_html_translation_table *url*code parse_url parse_str "
    "http_build_query base64_* bin2hex hex2bin utf8_* quoted_printable_* md5* sha1* crc32 crypt "
    "password_verify levenshtein similar_text soundex metaphone escapeshell* ip2long long2ip "
    "inet_* number_format gz*code gz*flate gz*compress "
    // Numbers.
    "abs ceil floor round intdiv fmod fdiv pow sqrt exp log log10 pi sin cos tan *dec dec??? "
    "a*sin* a*cos* a*tan* hypot deg2rad rad2deg base_convert *getrandmax "
    // Settings, handlers and the environment.
    "ini_* get_cfg_var ?et_include_path putenv setlocale localeconv umask chdir getcwd "
    "set_time_limit ignore_user_abort register_shutdown_function error_get_last error_clear_last "
    "stream_wrapper_* stream_get_wrappers stream_filter_register stream_context_create "
    "phpversion php_sapi_name php_uname php_ini_* gethostname sys_get_temp_dir "
    // Reading files.
    "basename dirname pathinfo fnmatch realpath readlink file_exists filetype fileperms stat lstat "
    "filesize file?time fileinode clearstatcache glob scandir dir Directory::* opendir readdir "
    "rewinddir closedir fopen file file_get_contents parse_ini_* php_strip_whitespace fread fget* "
    "feof fseek ftell rewind fclose stream_get_contents stream_get_line stream_get_meta_data "
    "stream_is_local stream_resolve_include_path Phar::running Phar::mapPhar "
    // What other extensions say of themselves, or compute.
    "curl_version apcu_enabled pdo_drivers PDO::getAvailableDrivers openssl_cipher_* "
    "openssl_get_*_methods openssl_digest openssl_encrypt openssl_decrypt";

// These are as pure as what their first argument names.
constexpr std::string_view kStreamOpeners =
    "fopen file file_* *_file is_file is_dir is_readable stat *dir SplFileObject::__construct "
    "*::load XMLReader::open";
constexpr std::string_view kPureStreams =
    "file://* phar://* data://* php://output php://memory php://temp*";

// Given this argument, they do not look at the clock.
constexpr auto kTimestampArguments = std::to_array<std::pair<std::uint32_t, std::string_view>>({
    {1, "getdate localtime"},
    {2, "date gmdate idate strtotime strftime gmstrftime"},
    {6, "mktime gmmktime"},
});

constexpr std::string_view kDateParsers =
    "date_create date_create_immutable DateTime::__construct DateTimeImmutable::__construct";
constexpr std::string_view kDateFormatParsers = "date_create*_from_format *::createFromFormat";

struct Builtin {
  std::string name;
  std::optional<Impurity> impurity;
  bool opens_stream = false;
};

Builtin classify(const zend_function& function) {
  std::string name = name_of(function);
  for (const auto& [kind, names] : kImpureBuiltins) {
    if (is_listed(name, names)) return {name, kind};
  }
  // The engine makes those of no extension itself, such as an enum's cases().
  const zend_module_entry* extension = function.internal_function.module;
  const std::string_view extension_name = extension == nullptr ? "Core" : extension->name;
  const bool is_php_s_own =
      is_listed(std::string{extension_name}, "standard random zlib Phar curl apcu PDO openssl");
  if (is_listed(std::string{extension_name}, kPureExtensions) ||
      (is_php_s_own && is_listed(name, kPureBuiltins))) {
    return {name, std::nullopt, is_listed(name, kStreamOpeners)};
  }
  return {name, Impurity::kOutside};
}

const Builtin& find_builtin(const zend_function& function) {
  static std::map<std::string, Builtin> known;
  const auto [entry, is_new] = known.try_emplace(name_of(function));
  if (is_new) entry->second = classify(function);
  return entry->second;
}

bool is_given_its_time(const zend_execute_data* call, const std::string& name) {
  for (const auto& [number, names] : kTimestampArguments) {
    if (is_listed(name, names) && ZEND_CALL_NUM_ARGS(call) >= number &&
        Z_TYPE_P(ZEND_CALL_ARG(call, number)) == IS_LONG) {
      return true;
    }
  }
  const std::string text{text_argument(call, 1)};
  if (is_listed(name, kDateFormatParsers)) return is_listed(text, "!* *| U U.u");
  return (name == "strtotime" || is_listed(name, kDateParsers)) &&
         is_listed(text, "@[0-9]* [12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*");
}

// A request's start comes after the warm part of its boot, and must not see these set.
bool changes_request_start(const zend_execute_data* call, const std::string& name) {
  if (name != "ini_set" && name != "ini_alter") return false;
  const std::string_view setting = text_argument(call, 1);
  return setting == "open_basedir" || setting == "display_startup_errors" ||
         (setting == "display_errors" && PG(display_startup_errors) && PG(display_errors) == 0 &&
          ZEND_CALL_NUM_ARGS(call) == 2 && zend_is_true(ZEND_CALL_ARG(call, 2)) != 0 &&
          !equals_ignoring_case(text_argument(call, 2), "off"));
}

}  // namespace

std::string describe(const ImpureOperation& operation) {
  constexpr std::array kVerbs{"reads the request", "reads the clock", "draws a random value",
                              "touches the response", "uses outside state"};
  return fmt::format("{} ({})", kVerbs.at(static_cast<std::size_t>(operation.kind)),
                     operation.what);
}

bool may_be_impure(const zend_function& function) {
  const Builtin builtin = classify(function);
  return builtin.impurity || builtin.opens_stream;
}

std::optional<ImpureOperation> judge_builtin(const zend_execute_data* call) {
  const auto& [name, impurity, opens_stream] = find_builtin(*call->func);
  const std::string_view subject = text_argument(call, 1);
  if (const std::size_t colon = subject.find("://"); opens_stream && colon != subject.npos) {
    if (is_listed(std::string{subject}, kPureStreams)) return std::nullopt;
    if (subject == "php://input") return {{Impurity::kRequest, "php://input"}};
    // The rest of an address may hold a password.
    return {{Impurity::kOutside,
             fmt::format("{}() of a {}:// stream", name, subject.substr(0, colon))}};
  }
  if (changes_request_start(call, name)) {
    return {{Impurity::kRequest, fmt::format("{} decides how it is received", subject)}};
  }
  if (!impurity || (impurity == Impurity::kClock && is_given_its_time(call, name))) {
    return std::nullopt;
  }
  if (name == "getenv" && !subject.empty()) {
    if (!may_come_from_request(subject)) return std::nullopt;
    return {{*impurity, fmt::format("getenv('{}')", subject)}};
  }
  return {{*impurity, name + "()"}};
}

bool makes_date(const zend_function& function) {
  const std::string name = name_of(function);
  return is_listed(name, kDateParsers) || is_listed(name, kDateFormatParsers);
}

}  // namespace velocity
