// The seam between transports and whatever answers. Above it there are no sockets, only a request
// and a response sink. Everything here belongs to the instance's one thread.
#pragma once

#include <cassert>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/units.h"
#include "core/http/request.h"
#include "core/http/response.h"
#include "core/system/fd.h"
#include "instances/shared/scoreboard/request_record.h"

namespace velocity {

struct RequestBody {
  std::uint64_t size = 0;
  std::string_view bytes;  // All of a small body.
  int file = -1;           // Or the unlinked file that holds a large one.
};

// Owns memory that a sink sends from. Back-pressure is the time until a loan comes back.
class Lender {
 public:
  virtual void on_returned(std::size_t bytes) = 0;
  // The spool is full, so nothing comes back until the client reads on.
  virtual void on_held() = 0;

 protected:
  ~Lender() = default;
};

// Bytes that stay valid until this is destroyed. A sink returns its loans in order.
class Loan {
 public:
  Loan(Lender& lender, std::string_view bytes) : lender_{&lender}, bytes_{bytes} {}
  Loan(Loan&& other) noexcept
      : lender_{other.lender_},
        bytes_{other.bytes_},
        is_owed_{std::exchange(other.is_owed_, false)} {}
  Loan& operator=(Loan&& other) noexcept {
    std::swap(lender_, other.lender_);
    std::swap(bytes_, other.bytes_);
    std::swap(is_owed_, other.is_owed_);
    return *this;
  }
  ~Loan() {
    if (is_owed_) lender_->on_returned(bytes_.size());
  }

  // A part that returns nothing, and so must be destroyed before the whole.
  [[nodiscard]] Loan slice(std::size_t offset, std::size_t length) const {
    Loan part{*lender_, bytes_.substr(offset, length)};
    part.is_owed_ = false;
    return part;
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] Lender& lender() const { return *lender_; }

 private:
  Lender* lender_;
  std::string_view bytes_;
  bool is_owed_ = true;
};

// A file that responses share: in memory when small, else behind a descriptor.
struct FileContent {
  std::string bytes;
  Fd file;
};

// Whoever answers an exchange after handle() has returned. It is called from the loop, and may use
// and end the exchange in any call but on_abort().
class Responder {
 public:
  // The client has gone, or has been refused or cut off, and the exchange has ended.
  virtual void on_abort() = 0;

  // A piece of a streamed body, or what follows an upgrade. The bytes live as long as the call.
  virtual void on_input(std::string_view /*bytes*/) {}
  // That body is whole, or the client of an upgraded connection has closed its sending side.
  virtual void on_input_end() {}
  // The client has closed its sending side after a whole request, and has probably left.
  virtual void on_half_close() {}
  // Once for each await_output_drained().
  virtual void on_output_drained() {}
  // After admit_subscriber() or an upgrade: the instance is being replaced or stopped, so the
  // exchange should end now. They hear it one after another, which spreads their reconnections,
  // and are cut off if they are still there a few seconds after the last.
  virtual void on_draining() {}

 protected:
  ~Responder() = default;
};

// What has no use beyond one exchange, such as a filter in front of it, and so belongs to that.
class Attachment {
 public:
  virtual ~Attachment() = default;
};

// Valid until finish(), cut() or Responder::on_abort(), which none of its own methods calls.
// The sink frames the body, and drops it for HEAD and for a status that has none. It drops bytes
// beyond a declared length, and cuts a response that ends short of it.
class Exchange {
 public:
  [[nodiscard]] virtual const RequestHead& request() const = 0;
  [[nodiscard]] virtual RequestBody body() const = 0;
  [[nodiscard]] virtual const Endpoints& socket_endpoints() = 0;
  // As a trusted proxy reports them, or else the socket's.
  const Endpoints& endpoints() {
    return record().forwarded ? *record().forwarded : socket_endpoints();
  }
  // When the client closed its sending side, or kNever.
  [[nodiscard]] virtual Time half_closed_at() const = 0;

  virtual RequestRecord& record() = 0;
  // The client's X-Request-Id if that is well formed, else one that is made on first use.
  std::string_view id();

  virtual void set_responder(Responder& responder) = 0;

  virtual void send_interim(const ResponseHead& head) = 0;
  virtual void start(const ResponseHead& head) = 0;
  virtual void write(std::string_view bytes) = 0;  // Copies.
  virtual void write(Loan loan) = 0;
  virtual void write(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                     std::uint64_t length) = 0;
  // Spares the client the wait for finish(), as a declared length does. Later bytes are dropped.
  virtual void end_body() {}
  virtual void finish() = 0;
  // Ends a response, started or not, so that the client cannot take it for complete.
  virtual void cut() = 0;

  // A streamed request body

  // For Handler::screen(), which must then answer or set a responder, and return kTaken. The body
  // goes to Responder::on_input(), and the response may begin and end before it. False if some of
  // it has been stored already: then it comes whole, to handle().
  [[nodiscard]] virtual bool stream_body() { return false; }
  // For such a body, and after an upgrade. What is under way still arrives. A client that expects
  // 100 Continue gets it when input first runs.
  virtual void pause_input() {}
  virtual void resume_input() {}

  // An upgrade

  // Whether the client has asked for one, over HTTP/1.1 and without a body. Then start() takes a
  // 101, whose fields include Upgrade, and the exchange becomes a stream of bytes with no timeout
  // for reading: write() sends them unframed, end_body() closes the sending side, finish() closes
  // the connection after what is queued, and cut() resets it.
  [[nodiscard]] virtual bool can_upgrade() const { return false; }

  // An open-ended response

  // What has been written and still waits for the client. It costs nothing to ask.
  [[nodiscard]] virtual std::uint64_t unsent_bytes() const { return 0; }
  // Whether that waits for the client to make room, and not just for its turn to be sent.
  [[nodiscard]] virtual bool is_blocked() const { return true; }
  // Asks for Responder::on_output_drained() as soon as nothing is unsent.
  virtual void await_output_drained() {}
  // For many clients at once: the bytes are neither copied nor spooled.
  void write_shared(const std::shared_ptr<const FileContent>& content) {
    write(content, 0, content->bytes.size());
  }
  // Before start(): moves the client from maxConnections to maxSubscribers, where it takes a place
  // for each socket that it holds. False when there is no room, and then it stays where it is.
  // A subscriber that closes its sending side without an upgrade is aborted.
  [[nodiscard]] virtual bool admit_subscriber(unsigned /*sockets*/) { return false; }
  // After a subscriber's start(): logs the request, and frees it with its record, filters and
  // attachment. Only the exchange that it returns may be used from then on. Its request is empty,
  // nothing goes to the spool, and cut() drops what is unsent.
  [[nodiscard]] virtual Exchange& release_request(Responder& responder) {
    set_responder(responder);
    return *this;
  }

  // Makes whatever takes over the answer, of which there is one at most. It may be destroyed as
  // soon as the exchange is no longer valid, or only once the response has left.
  template <class Kind, class... Arguments>
  Kind& attach(Arguments&&... arguments) {
    assert(!attachment_);
    auto made = std::make_unique<Kind>(std::forward<Arguments>(arguments)...);
    Kind& attached = *made;
    attachment_ = std::move(made);
    return attached;
  }

 protected:
  ~Exchange() = default;

  // For one that goes on to carry another request.
  void drop_attachment() { attachment_.reset(); }

 private:
  std::unique_ptr<Attachment> attachment_;
};

using Retry = std::function<void()>;  // Called from the loop, unless its owner has let go of it.

// What a handler makes of a request's head, while the body is still to come.
enum class Screening {
  kPassed,
  kRefused,  // It has been answered, and the body is of no use.
  kPending,  // A password is being checked.
  kTaken,    // After Exchange::stream_body(). It does not come to handle().
};

class Handler {
 public:
  // Only for a body that is large, of unknown length or held back by its client.
  // After kPending, `retry` is called once it is worth asking again.
  virtual Screening screen(Exchange& /*exchange*/, const std::weak_ptr<Retry>& /*retry*/) {
    return Screening::kPassed;
  }
  // Either answers at once or sets a responder.
  virtual void handle(Exchange& exchange) = 0;
  // Notes in its record whose it is, for a request that has not come as far as handle().
  virtual void attribute(Exchange& /*exchange*/) {}
  // Its application's name for the error log. Empty if there is none, or no other.
  [[nodiscard]] virtual std::string_view label_of(const RequestRecord& /*record*/) const {
    return {};
  }

 protected:
  ~Handler() = default;
};

// Answers for the paths below /Q/, which are the server's own.
class OwnRoutes {
 public:
  virtual void answer_own(Exchange& exchange, std::string_view normalised_path) = 0;

 protected:
  ~OwnRoutes() = default;
};

// May answer in a script's place, once it has seen the script's head.
class InternalRedirect {
 public:
  // True when it has answered, and the rest of the script's response is to be dropped.
  virtual bool answer_for(Exchange& exchange, const ResponseHead& head) = 0;

 protected:
  ~InternalRedirect() = default;
};

// Sees a script's final head, whether or not a client is left to receive it.
using OnHead = std::function<void(const ResponseHead&)>;

class ScriptRunner;

// What to run for a request. The root and the internal redirect live as long as the runner, and the
// other views only during ScriptRunner::run().
struct Script {
  std::string_view document_root;
  std::string_view name;  // Below the root, with a leading slash.
  std::string_view path_info;
  std::string_view alias_directory;  // As in a ScriptRequest. It lives as long as the runner.
  std::string_view aliased_name;
  bool by_cgi = false;
  InternalRedirect* internal_redirect = nullptr;
  std::optional<std::string_view> query;  // From a rewrite, in place of the target's.
  std::optional<Duration> timeout;        // From a rule, in place of requestTimeout.
  bool timeout_is_from_preset = false;    // Then it is a default, and not the user's word.
  std::string_view variables;             // From .htaccess, as in a ScriptRequest.
  std::string_view ini_values;            // Likewise.
  std::string_view cache_variant;         // What else .htaccess makes the page depend on.
  std::uint16_t site = 0;                 // Among those of its application.
  std::uint32_t release = 0;
  ScriptRunner* runner = nullptr;  // For whoever stands between the site and it.
  OnHead on_head;
};

// Whoever keeps a script for later holds its runner meanwhile.
class ScriptRunner : public std::enable_shared_from_this<ScriptRunner> {
 public:
  virtual void run(Exchange& exchange, const Script& script) = 0;

 protected:
  ~ScriptRunner() = default;
};

}  // namespace velocity
