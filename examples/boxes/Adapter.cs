// Lets Sparring play a C# game. Copy this file as it is, and call Adapter.Serve from Main.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.RegularExpressions;

public interface IGame {
    int Seats { get; }
    int Actions { get; }
    bool PerfectInformation { get; }
    void Reset(Random random);
    int ToMove();
    IEnumerable<int> Legal();
    void Step(int action);
    float[] Observe(int seat);
    float[] Result(); // null until the game ends
}

public static class Adapter {
    // `options` has the game's numeric settings with their defaults, which env.kwargs may change.
    public static void Serve(Dictionary<string, double> options, Func<IGame> make) {
        var output = Console.Out;
        Console.SetOut(Console.Error); // stdout is only for answers
        CultureInfo.CurrentCulture = CultureInfo.InvariantCulture; // 0.5, and never 0,5
        string greeting = Console.ReadLine();
        foreach (string name in options.Keys.ToList()) {
            var given = Regex.Match(greeting, $"\"{name}\":([^,}}]*)");
            if (given.Success) options[name] = double.Parse(given.Groups[1].Value);
        }
        IGame first = make();
        output.WriteLine($"{{\"protocol\":1,\"seats\":{first.Seats},\"actions\":{first.Actions},"
            + "\"perfect_information\":" + (first.PerfectInformation ? "true" : "false")
            + ",\"kwargs\":" + List(options.Keys.Select(name => '"' + name + '"')) + "}");

        var games = new Dictionary<string, IGame>();
        for (string line; (line = Console.ReadLine()) != null;) {
            string[] parts = line.Split('['); // {"id":7,"calls":[["step",0,3],["step",1,5]]}
            var answers = parts.Skip(2).Select(part => {
                string[] call = part.Split(',', ']');
                if (!games.ContainsKey(call[1])) games[call[1]] = make();
                return Answer(games[call[1]], call[0].Trim('"'), int.Parse(call[2]));
            });
            output.WriteLine(parts[0].Replace("calls", "answers") + List(answers) + "}");
        }
    }

    static string Answer(IGame game, string method, int argument) {
        if (method == "observe") return List(game.Observe(argument));
        if (method == "reset") game.Reset(new Random(argument));
        else game.Step(argument);
        float[] result = game.Result();
        if (result != null) return "{\"result\":" + List(result) + "}";
        return "{\"to_move\":" + game.ToMove() + ",\"legal\":" + List(game.Legal())
            + ",\"observe\":" + List(game.Observe(game.ToMove())) + "}";
    }

    static string List<T>(IEnumerable<T> items) => "[" + string.Join(",", items) + "]";
}
