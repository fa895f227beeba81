// Known chain: main -> level1 -> level2 -> hot_leaf.
using System;
using System.Runtime.CompilerServices;

static class Chain {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long hot_leaf(int n) {
        long x = 1;
        for (int i = 0; i < n; i++)
            x = (x * 1103515245 + 12345) & 0xffffff;
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long level2(int n) { return hot_leaf(n) + 1; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long level1(int n) { return level2(n) + 1; }

    static void Main(string[] arguments) {
        long sum = 0;
        for (int i = int.Parse(arguments[0]); i > 0; i--)
            sum ^= level1(20000);
        Console.WriteLine(sum);
        Console.WriteLine(Environment.GetEnvironmentVariable("MONO_ENV_OPTIONS") ?? "no options");
        Console.WriteLine(Environment.CommandLine);
    }
}
