// The file system as one execution sees it: the real one, with its own changes laid over it.
// A "name" is a path as the program knows it. A "place" is where that file really is. What the
// program makes or changes is placed in the store; nothing outside the store is ever changed.
#pragma once
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <map>
#include <set>
#include <string>

using std::string;

// Thrown to answer a system call in the kernel's place: zero or more, or a negated errno.
struct Answer {
  long value;
};

inline long checked(long result) { return result < 0 ? throw Answer{-errno} : result; }

inline bool is_within(const string& path, const string& folder) {
  return !path.compare(0, folder.size(), folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

inline string link_target(const string& place) {
  char text[PATH_MAX];
  return string(text, checked(readlink(place.c_str(), text, sizeof text)));
}

// The root's name is empty, so that a name is always its folder's, a slash and a word.
struct File {
  string name, place;
  mode_t mode;  // zero if there is no such file
};

class Files {
 public:
  // The executor's own files are in `work`, which is left as it is. `store` lies within it.
  Files(string work, string store) : work_(work), store_(store),
      reads_(open((store + "/read").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) {}

  // From now on, `name` leads to another folder.
  void mount(const string& name, const string& place) { places_[name] = place; }

  // Follows a path word by word, as the kernel would. `start` is the place of its first folder.
  File find(pid_t process, const string& start, string path, bool follows_the_last) const {
    File file = at(path[0] == '/' ? "" : name_of(start));
    for (int links = 0; !path.empty();) {
      const size_t slash = path.find('/');
      string word = path.substr(0, slash);
      const string rest = slash == string::npos ? "" : path.substr(slash);
      path = rest.empty() ? "" : rest.substr(1);
      if (word.empty()) continue;
      if (!S_ISDIR(file.mode)) throw Answer{file.mode ? -ENOTDIR : -ENOENT};
      if (word == ".") continue;
      if (file.name == "/proc" && (word == "self" || word == "thread-self")) word = std::to_string(process);
      const File folder = file;
      file = at(word == ".." ? file.name.substr(0, file.name.rfind('/')) : file.name + "/" + word);
      if (!S_ISLNK(file.mode) || (rest.empty() && !follows_the_last)) continue;
      if (++links > 40) throw Answer{-ELOOP};
      string target = link_target(file.place);
      if (is_within(file.name, "/proc") && target != "/") {
        // A link to an open pipe or a deleted file can be followed only by the kernel.
        if (target[0] != '/' || access(target.c_str(), F_OK)) continue;
        target = name_of(target);
      }
      file = target[0] == '/' ? at("") : folder;
      path = target + rest;
    }
    return file;
  }

  string name_of(const string& place) const { return place == "/" ? "" : translated(names_, place); }

  bool is_own(const string& place) const { return is_within(place, work_); }

  // A place at which the file may be written. Only now is it copied, and only if it must be.
  string writable(const File& file, bool keeps_content) {
    const bool is_system = is_within(file.name, "/proc") || is_within(file.name, "/sys");
    if (is_own(file.place) || is_system || !S_ISREG(file.mode)) return file.place;
    const string copy = new_place();
    const Descriptor to(open(copy.c_str(), O_WRONLY | O_CREAT, 0600));
    if (keeps_content) {
      const Descriptor from(open(file.place.c_str(), O_RDONLY));
      while (checked(sendfile(to.number, from.number, nullptr, 1 << 30))) {}
    }
    checked(fchmod(to.number, file.mode & 0777));
    return put(file.name, copy);
  }

  // The place at which the program's own call may make the file.
  string creatable(const File& file) {
    if (file.mode) throw Answer{-EEXIST};
    return is_own(file.name) ? file.name : put(file.name, new_place());
  }

  // A folder to list. If the program has changed what is in it, that is one of empty stand-ins.
  string listable(const File& folder) {
    note("listed", folder.place);
    const auto next = places_.lower_bound(folder.name + "/");
    if (next == places_.end() || !is_within(next->first, folder.name)) return folder.place;
    const string listing = new_place();
    checked(mkdir(listing.c_str(), 0700));
    for (const auto& [word, mode] : entries(folder)) {
      const string place = listing + "/" + word;
      checked(S_ISDIR(mode)   ? mkdir(place.c_str(), 0700)
              : S_ISLNK(mode) ? symlink(".", place.c_str())
                              : mknod(place.c_str(), S_IFREG | 0600, 0));
    }
    names_[listing] = folder.name;
    return listing;
  }

  void remove(const File& file, bool is_folder) {
    if (!file.mode) throw Answer{-ENOENT};
    if (S_ISDIR(file.mode) != is_folder) throw Answer{is_folder ? -ENOTDIR : -EISDIR};
    if (is_folder && !entries(file).empty()) throw Answer{-ENOTEMPTY};
    if (!is_folder && is_own(file.place)) unlink(file.place.c_str());
    take_within(file.name);
    places_[file.name] = "";
  }

  // Nothing is copied: the new name leads to the old place.
  void rename(const File& from, const File& to) {
    if (!from.mode) throw Answer{-ENOENT};
    if (from.name == to.name) return;
    if (is_within(to.name, from.name)) throw Answer{-EINVAL};
    if (to.mode) remove(to, S_ISDIR(from.mode));
    for (const auto& [name, place] : take_within(from.name)) places_[to.name + name.substr(from.name.size())] = place;
    for (auto& [place, name] : names_)
      if (is_within(name, from.name)) name = to.name + name.substr(from.name.size());
    places_[from.name] = "";
    put(to.name, from.place);
  }

  // The name and the place of each file that the program wrote and kept, each ended by a zero.
  string written() const {
    string list;
    for (const auto& [name, place] : places_)
      if (is_own(place) && S_ISREG(at(name).mode)) list += name + '\0' + place + '\0';
    return list;
  }

 private:
  // Written at once, since a run that times out is killed.
  void note(const string& use, const string& place) const {
    const string entry = use + " " + place + '\0';
    if (!place.empty() && !is_own(place) && noted_.insert(entry).second)
      checked(write(reads_, entry.data(), entry.size()));
  }

  using Paths = std::map<string, string>;

  struct Descriptor {
    explicit Descriptor(int opened) : number(int(checked(opened))) {}
    ~Descriptor() { close(number); }
    int number;
  };

  // Replaces the longest start of the path that the table has.
  static string translated(const Paths& table, const string& path) {
    for (size_t end = path.size(); end && end != string::npos; end = path.rfind('/', end - 1))
      if (const auto found = table.find(path.substr(0, end)); found != table.end())
        return found->second.empty() ? "" : found->second + path.substr(end);
    return path;
  }

  File at(const string& name) const {
    const string place = name.empty() ? "/" : translated(places_, name);
    struct stat status;
    const int error = lstat(place.c_str(), &status) ? errno : 0;
    note(error ? "missing" : "found", place);
    if (!error) return {name, place, status.st_mode};
    return error == ENOENT ? File{name, place, 0} : throw Answer{-error};
  }

  std::map<string, mode_t> entries(const File& folder) const {
    std::map<string, mode_t> found;
    DIR* real = opendir(folder.place.c_str());
    if (!real) throw Answer{-errno};
    while (const dirent* entry = readdir(real)) found[entry->d_name] = DTTOIF(entry->d_type);
    closedir(real);
    found.erase("."), found.erase("..");
    const string start = folder.name + "/";
    for (auto each = places_.lower_bound(start); each != places_.end() && is_within(each->first, folder.name); ++each)
      if (each->first.find('/', start.size()) == string::npos) found[each->first.substr(start.size())] = 0;
    for (auto each = found.begin(); each != found.end();) {
      if (!each->second) each->second = at(start + each->first).mode;
      each = each->second ? std::next(each) : found.erase(each);
    }
    return found;
  }

  // Forgets the changes within a folder, and returns them. '0' is the character after '/'.
  Paths take_within(const string& folder) {
    const auto first = places_.lower_bound(folder + "/"), end = places_.lower_bound(folder + "0");
    const Paths taken(first, end);
    places_.erase(first, end);
    return taken;
  }

  string new_place() { return store_ + "/" + std::to_string(++made_); }

  string put(const string& name, const string& place) {
    names_[place] = name;
    return places_[name] = place;
  }

  const string work_, store_;
  Paths places_, names_;  // a removed name has an empty place
  mutable std::set<string> noted_;
  const int reads_;
  long made_ = 0;
};
