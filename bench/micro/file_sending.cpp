// The two ways from the page cache to a socket, over loopback. One thread sends until the socket
// is full and then discards what has arrived, so the time is the kernel's work alone.
#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <string>

#include "core/system/fd.h"

namespace velocity {
namespace {

constexpr int kUsualPipe = 64 << 10;
constexpr int kLargestPipe = 1 << 20;  // Linux lets an unprivileged user have about 64 of these.

struct Loopback {
  Fd sender{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  Fd receiver;

  Loopback() {
    const Fd listener{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t length = sizeof address;
    const int on = 1;
    // BBR paces its sends, and this thread would spin meanwhile. Every kernel has Reno.
    ::setsockopt(sender.borrow(), IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
    if (::bind(listener.borrow(), generic, length) == 0 && ::listen(listener.borrow(), 1) == 0 &&
        ::getsockname(listener.borrow(), generic, &length) == 0 &&
        ::connect(sender.borrow(), generic, length) == 0 &&
        ::setsockopt(sender.borrow(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
        ::fcntl(sender.borrow(), F_SETFL, O_NONBLOCK) == 0) {
      receiver = Fd{::accept4(listener.borrow(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    }
  }
};

Fd cached_file(off_t bytes) {
  Fd file{::open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)};
  const std::string content(bytes, 'x');
  return ::write(file.borrow(), content.data(), content.size()) == bytes ? std::move(file) : Fd{};
}

struct BySendfile {
  static ssize_t send(int socket, int file, off_t& offset, off_t end) {
    return offset < end ? ::sendfile(socket, file, &offset, end - offset) : 0;
  }
};

template <int PipeBytes>
class BySplice {
 public:
  BySplice() {
    std::array ends{-1, -1};
    if (::pipe2(ends.data(), O_CLOEXEC) == 0) ::fcntl(ends[1], F_SETPIPE_SZ, PipeBytes);
    from_ = Fd{ends[0]};
    into_ = Fd{ends[1]};
  }

  ssize_t send(int socket, int file, off_t& offset, off_t end) {
    if (piped_ == 0 && offset < end) {
      piped_ = ::splice(file, &offset, into_.borrow(), nullptr, end - offset, 0);
    }
    if (piped_ <= 0) return piped_;
    const ssize_t sent = ::splice(from_.borrow(), nullptr, socket, nullptr, piped_, 0);
    if (sent > 0) piped_ -= sent;
    return sent;
  }

 private:
  Fd from_;
  Fd into_;
  ssize_t piped_ = 0;
};

template <typename Way>
void send_file(benchmark::State& state) {
  const off_t bytes = state.range(0);
  const Fd file = cached_file(bytes);
  const Loopback link;
  if (!file || !link.receiver) return state.SkipWithError("cannot make a file or a connection");
  Way way;
  for ([[maybe_unused]] auto round : state) {
    for (off_t offset = 0, received = 0; received < bytes;) {
      if (way.send(link.sender.borrow(), file.borrow(), offset, bytes) < 0 && errno != EAGAIN) {
        return state.SkipWithError("cannot send");
      }
      const ssize_t discarded = ::recv(link.receiver.borrow(), nullptr, bytes, MSG_TRUNC);
      if (discarded > 0) received += discarded;
    }
  }
  state.SetBytesProcessed(state.iterations() * bytes);
}

BENCHMARK(send_file<BySendfile>)->Arg(128 << 10)->Arg(1 << 20)->Arg(16 << 20);
BENCHMARK(send_file<BySplice<kUsualPipe>>)->Arg(128 << 10)->Arg(1 << 20)->Arg(16 << 20);
BENCHMARK(send_file<BySplice<kLargestPipe>>)->Arg(128 << 10)->Arg(1 << 20)->Arg(16 << 20);

}  // namespace
}  // namespace velocity
