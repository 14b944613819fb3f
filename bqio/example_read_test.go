package bqio_test

import (
	"context"
	"fmt"
	"log"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"example.com/recbeam.git/bqio"
	"example.com/recbeam.git/bqio/bqlocal"
)

type planet struct {
	Name  string
	Moons []string
}

func printPlanet(p planet) { fmt.Println(p.Name, p.Moons) }

func init() {
	beam.RegisterType(reflect.TypeFor[planet]())
	register.Function1x0(printPlanet)
}

func ExampleRead() {
	srv, err := bqlocal.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()
	endpoint := bqio.Endpoint(srv.Endpoint(), srv.StorageEndpoint())

	p, s := beam.NewPipelineWithRoot()
	bqio.Write(s, "demo.planets", beam.Create(s, planet{"Mars", []string{"Phobos", "Deimos"}}), endpoint, bqio.WriteCreateDataset())
	if _, err := prism.Execute(context.Background(), p); err != nil {
		fmt.Println(err)
	}

	p, s = beam.NewPipelineWithRoot()
	beam.ParDo0(s, printPlanet, bqio.Read(s, "demo.planets", reflect.TypeFor[planet](), endpoint))
	if _, err := prism.Execute(context.Background(), p); err != nil {
		fmt.Println(err)
	}
	// Output: Mars [Phobos Deimos]
}
