package python

import (
	"bytes"
	"image/png"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

// Small figures with no ticks are quick to draw.
const pyplot = `import io, matplotlib.pyplot as plt
plt.rcParams.update({"figure.figsize": (2, 1), "xtick.bottom": False, "xtick.labelbottom": False, "ytick.left": False, "ytick.labelleft": False})
`

func TestEachFigureOnce(t *testing.T) {
	t.Parallel()
	const loop = "for n in range(3):\n    plt.plot([0, n]); "
	all := examples{
		"shown twice":            {code: "fig = plt.figure(); plt.plot([1]); fig.show(); display(fig); plt.show(); fig", images: 1},
		"saved twice":            {code: "plt.plot([1]); plt.savefig('a.pdf'); plt.savefig('a.png')", images: 1, files: []string{"a.pdf", "a.png"}},
		"saved as SVG, closed":   {code: "plt.plot([1]); plt.savefig('a.svg'); plt.close()", images: 1},
		"saved to a buffer":      {code: "plt.plot([1]); plt.savefig(io.BytesIO()); plt.close('all')", images: 1},
		"only closed":            {code: "plt.plot([1]); plt.close()", images: 1},
		"closed, then drawn":     {code: "fig, ax = plt.subplots(); plt.close(fig); ax.plot([1]); fig.savefig('a.png')", images: 1},
		"without pyplot":         {code: "from matplotlib.figure import Figure\nFigure().subplots().plot([1])", images: 1},
		"blank":                  {code: "plt.figure(); plt.figure(); plt.plot([1]); plt.show(); plt.show(); plt.clf()", images: 1},
		"shown in a loop":        {code: loop + "plt.show()", images: 3},
		"reused with clf":        {code: loop + "plt.savefig(f'{n}.png'); plt.clf()", images: 3},
		"reused with cla":        {code: loop + "plt.savefig(f'{n}.svg'); plt.cla()", images: 3},
		"growing":                {code: loop + "plt.savefig(f'{n}.png'); plt.twinx()", images: 1},
		"another backend":        {code: "plt.matplotlib.use('TkAgg'); plt.plot([1]); plt.show(); plt.switch_backend('svg'); plt.plot([1]); plt.show()", images: 2},
		"before an error":        {code: "plt.plot([1]); 1 / 0", failure: "ZeroDivisionError", images: 1},
		"can't be drawn":         {code: "plt.title('$\\\\nope$'); plt.figure(); plt.plot([1])", failure: "ValueError", message: "nope", images: 1},
		"returned by main":       {code: "def main(): return plt.plot([1])[0].figure", arguments: "{}", resultType: "Figure", images: 1},
		"reopened with PIL":      {code: "from PIL import Image\nplt.plot([1]); plt.savefig('a.png'); Image.open('a.png')", images: 1},
		"reopened with IPython":  {code: "from IPython.display import Image\nplt.plot([1]); plt.savefig('a.png'); display(Image('a.png')); plt.close(); Image('a.png')", images: 1},
		"animated":               {code: "from matplotlib.animation import FuncAnimation as F\nF(plt.figure(), lambda n: (plt.cla(), plt.plot([n])), 3).save('a.gif', 'pillow')", images: 1, files: []string{"a.gif"}},
		"freed once sent":        {code: "import gc, weakref\nfig = weakref.ref(plt.plot([1])[0].figure); plt.savefig('a.png'); plt.close(); gc.collect(); fig() is None", result: "true", images: 1},
		"many without pyplot":    {code: "for n in range(3): f = plt.Figure(); f.subplots(); f.savefig(io.BytesIO())", images: 3},
		"three dimensions":       {code: "plt.figure().add_subplot(projection='3d').plot([1, 2], [1, 2], [1, 2])", images: 1},
		"in a worker of its own": {code: "import multiprocessing as mp\ndef draw(n): plt.plot([n]); plt.savefig('a.png'); plt.show()\nmp.Pool(1).map(draw, [1])", files: []string{"a.png"}},
	}
	for name, e := range all {
		e.code = pyplot + e.code
		all[name] = e
	}
	all.run(t, engine.Sandbox{})
}

func TestOtherLibrariesPictures(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{},
		example{code: "from PIL import Image\nimage = Image.new('CMYK', (4, 4)); image.show(); image", images: 1},
		example{code: "image.show(); image.putpixel((0, 0), (9, 9, 9, 9)); image.show()", images: 2},
		example{code: "image.save('a.jpg')"},
		example{
			code:   "from PIL import ImageFont\n[ImageFont.truetype(name, 9).getname()[0] for name in ('simhei.ttf', '/fonts/DejaVuSans.ttf')]",
			result: `["Noto Sans CJK SC","DejaVu Sans"]`,
		},
		example{code: "ImageFont.truetype('a.jpg')", failure: "OSError"},
		example{code: "import seaborn as sns\ngrid = sns.relplot(x=[1, 2], y=[3, 4], height=2); grid.savefig('grid.png'); grid", images: 1},
		example{code: "import seaborn.objects as so\nso.Plot(x=[1], y=[2]).add(so.Dot())", images: 1},
	)
}

func TestASavedFigureIsDrawnOnceAndInItsLastState(t *testing.T) {
	t.Parallel()
	const start = pyplot + "plt.plot([1, 2])[0].draw = lambda renderer: print('drawn')\n"
	for name, c := range map[string]struct {
		code, stdout string
		same         bool
	}{
		"saved, shown":   {"plt.savefig('a.png', dpi=50); plt.show()", "drawn\n", true},
		"saved, changed": {"plt.savefig('a.png'); plt.plot([2, 1])", "drawn\ndrawn\n", false},
	} {
		e := example{code: start + c.code, stdout: c.stdout, images: 1, files: []string{"a.png"}}
		x := enginetest.Shared(t).Run(t, e.asRequest())
		if e.check(t, x); t.Failed() {
			return
		}
		if same := bytes.Equal(enginetest.Content(x.Images[0]), enginetest.Content(x.Files[0])); same != c.same || x.Images[0].SavedAs != "a.png" {
			t.Errorf("%s: image equals file: %t; saved as %q", name, same, x.Images[0].SavedAs)
		}
	}
}

func TestSavingAfterShowingSavesTheChart(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{}, example{
		code:   pyplot + "plt.plot([1, 2]); plt.show(); plt.tight_layout(); plt.savefig('a.png')\nplt.imread('a.png').min() < 1",
		result: "true", images: 1,
	})
}

func TestAPictureGrowsOnlyToKeepItsLabels(t *testing.T) {
	t.Parallel()
	for code, grows := range map[string]bool{
		"plt.bar(['a'], [1]); plt.title('t'); plt.xlabel('x')":          false,
		"plt.bar(['a very long name'], [1]); plt.xticks(rotation=90)":   true,
		"plt.plot([1], label='a'); plt.legend(bbox_to_anchor=(1.5, 1))": true,
	} {
		x := inSession(t, engine.Sandbox{}, example{code: "import matplotlib.pyplot as plt\n" + code, images: 1})
		size, err := png.DecodeConfig(bytes.NewReader(enginetest.Content(x.Images[0])))
		if err != nil || (size.Width != 640 || size.Height != 480) != grows {
			t.Errorf("%s: %dx%d, %v", code, size.Width, size.Height, err)
		}
	}
}

// A missing glyph or font is a warning, which an example's empty stderr rules out.
func TestCJKLabels(t *testing.T) {
	t.Parallel()
	draw := func(setUp, options string) example {
		return example{code: pyplot + setUp + "\nplt.title('利润 さくら 서울'" + options + "); plt.savefig('a.pdf')", images: 1}
	}
	// The name is put together so that the sandbox is of the lightest kind, and imports it late.
	late := example{code: "plt = __import__('matplot' 'lib.pyplot').pyplot\nplt.title('利润'); plt.show()", images: 1}
	lateAndStrict := late
	lateAndStrict.request.Policy = engine.Strict
	examples{
		"SimHei as sans-serif":    draw("plt.rcParams['font.sans-serif'] = ['SimHei']", ", weight='bold'"),
		"a missing family":        draw("plt.rc('font', family='Microsoft YaHei')", ", style='italic'"),
		"a missing file":          draw("from matplotlib.font_manager import FontProperties as F", ", fontproperties=F(fname='C:/simhei.ttf')"),
		"a font by its bare name": draw("from matplotlib.font_manager import FontProperties as F", " + ' Łódź', fontproperties=F(fname='DejaVuSans.ttf')"),
		"after a style":           draw("plt.rcdefaults(); plt.style.use('seaborn-v0_8')", ""),
		"beside a formula":        draw("", " + ' $x^2$'"),
		"imported late":           late,
		"imported late strict":    lateAndStrict,
	}.run(t, engine.Sandbox{})
}

func TestImagesPastTheLimitAreCutAndSaySo(t *testing.T) {
	t.Parallel()
	x := inSession(t, engine.Sandbox{}, example{code: "from PIL import Image\nfor n in range(150): Image.new('L', (1, 1), n).show()", images: 100})
	if !x.Truncated {
		t.Error("truncated is not set")
	}
}

// A box that stands for a missing letter is the same for every letter.
func TestEveryScriptIsLegible(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{}, example{code: pyplot + `
from PIL import Image, ImageDraw, ImageFont
pairs = "กข कख কখ கங ሀለ ےہ 📈💰 质价 Łź".split()
def drawn(text, font):
    image = Image.new("L", (90, 50))
    ImageDraw.Draw(image).text((45, 25), "a" + text, 255, font, anchor="mm")
    return image.tobytes()
plt.title(" ".join(pairs)); plt.xlabel("ไทย $x$")
[pair for pair in pairs for font in (ImageFont.load_default(24), ImageFont.truetype("arial.ttf", 24)) if drawn(pair[0], font) == drawn(pair[1], font)]`,
		result: "[]", images: 1,
	})
}

func TestTakingThePictureChangesNothing(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{},
		example{code: pyplot + `
from matplotlib.animation import FuncAnimation
calls = []
movie = FuncAnimation(plt.plot([1])[0].figure, calls.append, 3); movie.save("a.gif")
before = len(calls)`, images: 1},
		example{code: "len(calls) - before", result: "0"},
		example{code: "fig, ax = plt.subplots(layout='constrained'); ax.plot([1]); before = ax.get_position().bounds; fig.show(); ax.get_position().bounds == before", result: "true", images: 1},
		example{code: `
from mpl_toolkits.axes_grid1.axes_divider import make_axes_area_auto_adjustable
fig, ax = plt.subplots(); ax.bar([1, 2], [1, 2]); fig.text(0.9, 0.5, "past the edge"); make_axes_area_auto_adjustable(ax)`, images: 1},
		example{code: "plt.title('later'); plt.savefig('a.png'); ax.get_title()", result: `"later"`, images: 1},
		example{code: "ax.set_title('again'); plt.savefig('a.png'); plt.imread('a.png').min() < 1", result: "true", images: 1},
		example{code: "plt.text(1, 1, 'a'); plt.annotate('b', (1, 1)); plt.savefig('a.png'); len(ax.texts)", result: "2", images: 1},
		example{code: "plt.text(0, 0, 'alone'); plt.axis('off'); plt.savefig('a.png'); len(ax.texts)", result: "2", images: 1},
		example{code: "plt.gca().set_xlabel('x'); plt.savefig('a.png')", stderr: "only empty axes", images: 1},
		example{code: "plt.title('new'); plt.plot([1]); plt.savefig('a.png'); ax.get_title()", result: `"again"`, images: 1},
	)
}
