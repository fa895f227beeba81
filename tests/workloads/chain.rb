# Known chain: main -> level1 -> level2 -> hot_leaf. With the argument "enable", it turns YJIT on
# itself, as Rails does.
def hot_leaf(n)
  x = 1
  i = 0
  while i < n
    x = (x * 1103515245 + 12345) & 0xffffff
    i += 1
  end
  x
end

def level2(n) = hot_leaf(n) + 1
def level1(n) = level2(n) + 1

def main
  sum = 0
  10_000.times { sum ^= level1(20_000) }
  sum
end

RubyVM::YJIT.enable if ARGV[0] == "enable"
puts main
