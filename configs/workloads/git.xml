<?xml version="1.0" encoding="UTF-8"?>
<workload name="git" class="serial" title="Common Git commands on a generated history">
  <packages>git</packages>
  <!-- Installs run in the order of their names, so git-history finds this one's script. -->
  <install name="git-generator"><![CDATA[
    cat >history.pl <<'END'
    use strict;
    use warnings;
    srand 1;
    my ($files, $commits) = @ARGV;
    my @words = map { join '', map { chr 97 + rand 26 } 0 .. 1 + rand 8 } 1 .. 2000;
    sub line { join(' ', map { $words[rand rand @words] } 1 .. 7) . "\n" }
    sub data { 'data ' . length($_[0]) . "\n$_[0]\n" }
    my @texts = map { [map { line } 1 .. 300] } 1 .. $files;
    for my $commit (1 .. $commits) {
        my ($author, $time) = (int rand 20, int 1e9 + 5e8 * $commit / $commits);
        print "commit refs/heads/main\n";
        print "committer author$author <author$author\@example.org> $time +0000\n";
        print data($commit % 3 ? line : 'Fix ' . line);
        # As in a real project, a few files get most of the changes.
        for my $file ($commit == 1 ? 0 .. $#texts : map { int $files * rand()**3 } 1 .. 2) {
            $texts[$file][rand 300] = line for 1 .. 3;
            print 'M 644 inline part', $file % 40, "/file$file\n", data(join '', @{$texts[$file]});
        }
        print "reset refs/tags/old\nfrom refs/heads/main\n\n" if $commit == $commits / 10;
        print "reset refs/tags/new\nfrom refs/heads/main\n\n" if $commit == $commits * 9 / 10;
    }
    END
    cat >generate <<'END'
    git init -q --bare --template= --initial-branch=main history.git
    perl /opt/vmtax/git-generator/history.pl "$@" | git -C history.git fast-import --quiet
    test "$(git -C history.git rev-list --count main)" = "$2"
    git -C history.git -c pack.threads=1 repack -adfq
    END
  ]]></install>
  <file name=".gitconfig">
    [user]
    name = vmtax
    email = vmtax@example.org
    [gc]
    auto = 0
    [maintenance]
    auto = false
  </file>
  <!-- A copy, since Git refuses a repository that belongs to another user. -->
  <setup shell="sh">
    mkdir work
    cp -r /opt/vmtax/git-history/history.git work/.git
    git -C work config core.bare false
    git -C work reset -q --hard
  </setup>
  <command shell="sh">
    cd work
    git log --since=2004-01-01 --until=2016-01-01 --stat >../log
    git diff --summary old new >/dev/null
    git checkout -q -b renamed
    mv part1 moved
    git add -A
    git commit -q -m 'Rename a directory'
    git checkout -q main
    git merge -q renamed
    git checkout -q new
    git blame part0/file0 >../blame
    git checkout -q old
    git diff --stat main >../stat
    git log --grep=Fix --author=author main >../search
  </command>
  <fail-on pattern="^(error|fatal):"/>
  <check shell="sh">
    for output in log blame stat search; do test -s $output; done
    git -C work cat-file -e main:moved/file1
  </check>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
  <reference studies="l1tf">Git: Time To Complete Common Git Commands</reference>

  <size name="smoke" time-limit="2m" typical="1s">
    <install name="git-history">sh -eu /opt/vmtax/git-generator/generate 20 10</install>
  </size>
  <size name="standard" typical="8s" scratch="256M">
    <install name="git-history">sh -eu /opt/vmtax/git-generator/generate 4000 10000</install>
  </size>
  <size name="full" typical="8s" scratch="256M">
    <install name="git-history">sh -eu /opt/vmtax/git-generator/generate 4000 10000</install>
  </size>
</workload>
