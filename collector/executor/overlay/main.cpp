// overlay WORK STORE PROGRAM [ARGUMENT]...
//
// Runs a program so that its changes to files go into STORE, and only it and its children see
// them. It redirects system calls with ptrace, which needs neither root nor a namespace, and
// holds for any library or child. It guards against accidents, and is no barrier to hostile code.
//
// WORK/stdin keeps standard input, for every execution to read. STORE/written lists the files that
// the program wrote, and STORE/read each real name that it looked up, as "found", "missing" or
// "listed". WORK/mounts may list names, each with a folder to show there. STORE/error says why the
// program could not be run.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <utility>
#include <vector>

#include "calls.h"
#include "stopped_thread.h"

namespace {

using Word = StoppedThread::Word;

string store, kept_input;

// The arguments that were replaced in each thread's running call. Callers expect them back.
std::map<pid_t, std::map<int, Word>> replaced;

void write_file(const string& path, const string& content) {
  if (std::FILE* file = std::fopen(path.c_str(), "w")) {
    std::fwrite(content.data(), 1, content.size(), file);
    std::fclose(file);
  }
}

void require(bool succeeded, const char* what) {
  if (succeeded) return;
  write_file(store + "/error", string(what) + ": " + std::strerror(errno));
  _exit(EXIT_FAILURE);
}

// A pipe may never end, so it is read only once the program asks for it.
void keep_input() {
  static bool is_kept = false;
  if (is_kept) return;
  is_kept = true;
  const int file = open(kept_input.c_str(), O_WRONLY | O_APPEND);
  char buffer[1 << 16];
  for (ssize_t count; (count = read(STDIN_FILENO, buffer, sizeof buffer)) > 0;)
    require(write(file, buffer, count) == count, "keeping standard input");
  close(file);
}

// One system call, on its way into the kernel.
class Request {
 public:
  Request(Files& files, StoppedThread& thread, const Call& call)
      : files_(files), thread_(thread), call_(call), free_stack_(thread.stack() - 128),
        flags_(call.flags == none ? 0 : int(thread.argument(call.flags))) {}

  // Points the call at other files, or throws its answer.
  void handle() {
    const bool follows = call_.follows_links && !(flags_ & AT_SYMLINK_NOFOLLOW);
    switch (call_.use) {
      case Use::opens: return open_file(flags_);
      case Use::opens_anew: return open_file(O_WRONLY | O_CREAT | O_TRUNC);
      case Use::reads:
        if (has_a_path()) redirect(call_.path, existing(first(follows)).place);
        return;
      case Use::writes: return change(files_.writable(existing(first(true)), true));
      case Use::makes: return redirect(call_.path, files_.creatable(first(false)));
      case Use::removes:
      case Use::removes_a_folder:
        if (files_.is_own(first(false).name)) return redirect(call_.path, first(false).name);
        files_.remove(first(false), call_.use == Use::removes_a_folder || flags_ & AT_REMOVEDIR);
        throw Answer{0};
      case Use::renames:
        if (const string from = first(false).name, to = second().name; files_.is_own(from) && files_.is_own(to))
          return redirect(call_.path, from), redirect(second_path(), to);
        if (flags_ & ~RENAME_NOREPLACE) throw Answer{-EINVAL};
        if (flags_ && second().mode) throw Answer{-EEXIST};
        files_.rename(first(false), second());
        throw Answer{0};
      case Use::links: return link_file();
      case Use::sets_attributes:
        if (has_a_path()) return change(existing(first(follows)).place);
        if (!files_.is_own(folder_place(call_.folder))) throw Answer{0};
        return;
      case Use::binds:
      case Use::connects: return redirect_socket();
      case Use::asks_for_the_folder: return tell_the_folder();
      case Use::reads_input:
        if (folder_place(0) == kept_input) keep_input();
        return;
      case Use::is_refused: throw Answer{-ENOSYS};
    }
  }

 private:
  void open_file(int flags) {
    const bool is_exclusive = flags & O_CREAT && flags & O_EXCL;
    const File file = first(!(flags & O_NOFOLLOW) && !is_exclusive);
    if (file.place == kept_input) keep_input();
    if (flags & O_PATH) return redirect(call_.path, existing(file).place);
    if (is_exclusive || (!file.mode && flags & O_CREAT)) return redirect(call_.path, files_.creatable(file));
    if (S_ISDIR(existing(file).mode))
      return redirect(call_.path, (flags & O_TMPFILE) == O_TMPFILE ? store : files_.listable(file));
    const bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC;
    redirect(call_.path, writes ? files_.writable(file, !(flags & O_TRUNC)) : file.place);
  }

  void link_file() {
    const string from = files_.writable(existing(first(flags_ & AT_SYMLINK_FOLLOW)), true);
    if (!files_.is_own(from) && !is_within(from, "/proc")) throw Answer{-EPERM};
    const string to = files_.creatable(second());
    redirect(call_.path, from);
    redirect(second_path(), to);
  }

  // A Unix socket's address is its family, in two bytes, and then a path.
  void redirect_socket() {
    const string family = {char(AF_UNIX), 0};
    const Word address = thread_.argument(1), size = unsigned(thread_.argument(2));
    if (size <= family.size() || thread_.read_text(address) != family.c_str()) return;
    const string path = thread_.read_text(address + family.size()).substr(0, size - family.size());
    if (path.empty()) return;
    const bool binds = call_.use == Use::binds;
    const File file = files_.find(thread_.id, path[0] == '/' ? "" : folder_place(none), path, !binds);
    if (binds && file.mode) throw Answer{-EADDRINUSE};
    if (!binds && existing(file).place == file.name) return;
    const string moved = family + (binds ? files_.creatable(file) : file.place);
    if (moved.size() >= sizeof(sockaddr_un)) throw Answer{-ENAMETOOLONG};
    redirect(1, moved);
    replaced[thread_.id][2] = std::exchange(thread_.argument(2), moved.size() + 1);
  }

  void tell_the_folder() {
    const string place = folder_place(none), name = files_.name_of(place);
    if (name == place || name.empty()) return;
    if (name.size() >= thread_.argument(1)) throw Answer{-ERANGE};
    thread_.write_text(thread_.argument(0), name);
    throw Answer{long(name.size() + 1)};
  }

  // A change to the times, owner or mode of one of the user's files succeeds, and does nothing.
  void change(const string& place) { files_.is_own(place) ? redirect(call_.path, place) : throw Answer{0}; }

  static File existing(const File& file) { return file.mode ? file : throw Answer{-ENOENT}; }

  bool has_a_path() {
    if (call_.path == none || !thread_.argument(call_.path)) return false;
    return call_.folder == none || !thread_.read_text(thread_.argument(call_.path)).empty();
  }

  int second_path() const { return call_.folder == none ? 1 : 3; }
  File first(bool follows) { return find(call_.folder, call_.path, follows); }
  File second() { return find(call_.folder == none ? none : 2, second_path(), false); }

  File find(int folder, int position, bool follows) {
    const string path = thread_.read_text(thread_.argument(position));
    if (path.empty()) throw Answer{-ENOENT};
    return files_.find(thread_.id, path[0] == '/' ? "" : folder_place(folder), path, follows);
  }

  string folder_place(int position) {
    const int descriptor = position == none ? AT_FDCWD : int(thread_.argument(position));
    const string link = descriptor == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(descriptor);
    return link_target("/proc/" + std::to_string(thread_.id) + link);
  }

  // The new path goes on the thread's stack, below the part that it may be using.
  void redirect(int position, const string& place) {
    Word& argument = thread_.argument(position);
    if (thread_.read_text(argument) == place) return;
    free_stack_ = (free_stack_ - place.size() - 1) & ~7ULL;
    thread_.write_text(free_stack_, place);
    replaced[thread_.id][position] = argument;
    argument = free_stack_;
  }

  Files& files_;
  StoppedThread& thread_;
  const Call& call_;
  Word free_stack_;
  const int flags_;
};

void enter_call(Files& files, pid_t id) {
  unsigned long index = 0;
  if (ptrace(PTRACE_GETEVENTMSG, id, nullptr, &index)) return;
  StoppedThread thread(id);
  try {
    Request(files, thread, calls[index]).handle();
  } catch (const Answer& answer) {
    // Our own full disk is no fault of the program's.
    errno = int(-answer.value);
    require(errno != ENOSPC && errno != EDQUOT, "copying a file that the program changes");
    thread.skip_the_call();
    thread.result() = Word(answer.value);
  }
  thread.save();
}

void leave_call(pid_t id) {
  StoppedThread thread(id);
  const Word result = thread.result();
  for (const auto& [position, value] : replaced[id]) thread.argument(position) = value;
  thread.result() = result;
  thread.save();
  replaced.erase(id);
}

// Stops at the calls in the table, and gives the tracer the row. All others run at full speed.
void filter_calls() {
  const auto load = [](size_t offset) { return sock_filter BPF_STMT(BPF_LD | BPF_W | BPF_ABS, unsigned(offset)); };
  const auto give = [](unsigned action) { return sock_filter BPF_STMT(BPF_RET | BPF_K, action); };
  const auto unless = [](unsigned short test, long value, unsigned char skipped) {
    return sock_filter BPF_JUMP(BPF_JMP | test | BPF_K, unsigned(value), 0, skipped);
  };
  const sock_filter refuse = give(SECCOMP_RET_ERRNO | ENOSYS), allow = give(SECCOMP_RET_ALLOW);
  std::vector<sock_filter> code = {
      load(offsetof(seccomp_data, arch)), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, StoppedThread::architecture, 1, 0),
      refuse, load(offsetof(seccomp_data, nr)), unless(BPF_JGE, first_unknown_call, 1), refuse};
  for (const Call& call : calls) {
    const sock_filter stop = give(SECCOMP_RET_TRACE | unsigned(&call - calls));
    if (call.use == Use::reads_input)
      code.insert(code.end(), {unless(BPF_JEQ, call.number, 4), load(offsetof(seccomp_data, args)),
                               unless(BPF_JEQ, STDIN_FILENO, 1), stop, allow});
    else
      code.insert(code.end(), {unless(BPF_JEQ, call.number, 1), stop});
  }
  code.push_back(allow);
  const sock_fprog program = {static_cast<unsigned short>(code.size()), code.data()};
  require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), "seccomp");
}

pid_t start(char** words) {
  const pid_t child = fork();
  require(child >= 0, "fork");
  if (!child) {
    require(dup2(open(kept_input.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0, "standard input");
    require(!ptrace(PTRACE_TRACEME, 0, nullptr, nullptr), "ptrace");
    raise(SIGSTOP);
    filter_calls();
    execv(words[0], words);
    require(false, words[0]);
  }
  int status;
  if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status)) _exit(EXIT_FAILURE);
  const long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL |
                       PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
  require(!ptrace(PTRACE_SETOPTIONS, child, nullptr, options) && !ptrace(PTRACE_CONT, child, nullptr, 0L), "ptrace");
  return child;
}

// Serves the program and its children until it ends, and returns its status.
int serve(Files& files, pid_t program) {
  for (int status;;) {
    const pid_t id = waitpid(-1, &status, __WALL);
    require(id > 0, "waitpid");
    if (!WIFSTOPPED(status)) {
      if (id == program) return status;
      replaced.erase(id);
      continue;
    }
    const int event = status >> 16, stop = WSTOPSIG(status);
    long signal = 0;
    if (event == PTRACE_EVENT_SECCOMP) enter_call(files, id);
    else if (event == PTRACE_EVENT_EXEC) replaced.erase(id);
    else if (stop == (SIGTRAP | 0x80)) leave_call(id);
    else if (!event && stop != SIGSTOP) signal = stop;  // each new thread starts with a SIGSTOP
    ptrace(replaced.count(id) ? PTRACE_SYSCALL : PTRACE_CONT, id, nullptr, signal);
  }
}

}  // namespace

int main(int, char** words) {
  store = words[2], kept_input = string(words[1]) + "/stdin";
  // The kernel would write a core file into the user's folder.
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  Files files(words[1], store);
  std::ifstream mounts(string(words[1]) + "/mounts");
  for (string name, place; getline(mounts, name, '\0') && getline(mounts, place, '\0');) files.mount(name, place);
  const int status = serve(files, start(words + 3));
  write_file(store + "/written", files.written());
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  signal(WTERMSIG(status), SIG_DFL);
  raise(WTERMSIG(status));
}
